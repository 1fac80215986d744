import { uniformFloat64 } from 'pure-rand/distribution/uniformFloat64';
import { mersenne } from 'pure-rand/generator/mersenne';

/** What a pattern is drawn from. Times are milliseconds since the start, which is also a window's start. */
export interface Shape {
  /** Requests in one window at the chosen rate; not always a whole number. */
  readonly perWindow: number;
  readonly windowMs: number;
  /** When the fixed window of that number starts. */
  readonly windowStartMs: (index: number) => number;
  readonly durationMs: number;
  /** Seeded, from 0 up to but not including 1. */
  readonly random: () => number;
}

/** Yields arrival times in order, and is told each request's `retryAfterMs`, which is 0 if it was admitted. */
export type Arrivals = Generator<number, void, number>;

export interface Pattern {
  readonly label: string;
  readonly description: string;
  /** The rate that shows the pattern best, as a multiple of the policy's. */
  readonly usualLoad: number;
  arrivals(shape: Shape): Arrivals;
}

const HERD_ATTEMPTS = 5;
const HERD_SPREAD_MS = 250;

/** Exactly `count` arrivals, one at a random moment of each equal slice of the span. */
function* spread(count: number, fromMs: number, spanMs: number, random: () => number): Generator<number> {
  for (let slice = 0; slice < count; slice++) yield fromMs + (spanMs * (slice + random())) / count;
}

function* steady({ perWindow, windowMs, random }: Shape): Arrivals {
  for (let atMs = 0; ;) yield (atMs -= (Math.log(1 - random()) * windowMs) / perWindow);
}

function* burst({ perWindow, windowMs, durationMs, random }: Shape): Arrivals {
  const trickle = (fromMs: number, windows: number) =>
    spread(Math.floor((perWindow * windows) / 6), fromMs, windows * windowMs, random);
  for (let fromMs = 0; fromMs < durationMs; fromMs += 2 * windowMs) {
    yield* trickle(fromMs, 0.3);
    // The rush swells and fades as half a sine wave.
    for (const share of spread(Math.ceil(perWindow), 0, 1, random)) {
      yield fromMs + (0.3 + (0.4 * Math.acos(1 - 2 * share)) / Math.PI) * windowMs;
    }
    yield* trickle(fromMs + 0.7 * windowMs, 1.3);
  }
}

function* boundary({ perWindow, windowMs, windowStartMs, random }: Shape): Arrivals {
  const sideMs = windowMs / 10;
  for (let index = 1; ; index += 2) {
    yield* spread(2 * Math.ceil(perWindow), windowStartMs(index) - sideMs, 2 * sideMs, random);
  }
}

function* scraper({ perWindow, windowMs }: Shape): Arrivals {
  for (let sent = 0; ; sent++) yield (sent * windowMs) / perWindow;
}

function* herd({ perWindow, windowMs, random }: Shape): Arrivals {
  let wave: Iterable<number> = spread(
    Math.ceil(perWindow),
    windowMs / 2,
    Math.min(HERD_SPREAD_MS, windowMs / 10),
    random,
  );
  for (let attempt = 0; attempt < HERD_ATTEMPTS; attempt++) {
    const retries: number[] = [];
    for (const atMs of wave) {
      const retryAfterMs = yield atMs;
      // `Retry-After` is in whole seconds, rounded up.
      if (retryAfterMs > 0) retries.push(atMs + Math.ceil(retryAfterMs / 1000) * 1000);
    }
    wave = Float64Array.from(retries).sort();
  }
}

export const PATTERNS = {
  steady: {
    label: 'Steady',
    description: 'Requests arrive at random around a steady rate.',
    usualLoad: 2,
    arrivals: steady,
  },
  burst: {
    label: 'Burst',
    description: 'Requests trickle in, with a rush in every second window.',
    usualLoad: 2,
    arrivals: burst,
  },
  boundary: {
    label: 'Boundary burst',
    description: 'One burst arrives just before a window ends, and another just after.',
    usualLoad: 1,
    arrivals: boundary,
  },
  scraper: {
    label: 'Scraper',
    description: 'Requests arrive like clockwork and never back off.',
    usualLoad: 3,
    arrivals: scraper,
  },
  herd: {
    label: 'Thundering herd',
    description: `A crowd arrives at once. Those refused return when Retry-After says, for up to ${HERD_ATTEMPTS} tries.`,
    usualLoad: 4,
    arrivals: herd,
  },
} as const satisfies Record<string, Pattern>;

export type PatternName = keyof typeof PATTERNS;
export const PATTERN_NAMES = Object.keys(PATTERNS) as PatternName[];

export function seededRandom(seed: number): () => number {
  const generator = mersenne(seed);
  return () => uniformFloat64(generator);
}
