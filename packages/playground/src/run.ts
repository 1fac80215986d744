import { simulate, VARIANTS } from '@weirgate/cli/simulator';
import type { Outcome, SimulatedRequest, Subject, Summary, VariantName } from '@weirgate/cli/simulator';
import type { Settings } from './settings';

export const MINUTE_MS = 60_000;

export interface Point {
  /** Seconds. */
  readonly x: number;
  readonly y: number;
}

/** One variant's traffic, from the start of the minute to `untilMs`. */
export interface Run {
  readonly summary: Summary;
  readonly requests: readonly SimulatedRequest[];
  readonly untilMs: number;
}

export function subjectOf(settings: Settings, variant: VariantName): Subject {
  const policy = VARIANTS[variant].policy({
    limit: settings.limit,
    window: `${settings.window}s`,
    capacity: settings.capacity,
    maxWait: `${settings.maxWait}s`,
    lockout: { base: `${settings.lockout}s` },
  });
  return { name: 'api', policy };
}

export function run(settings: Settings, variant: VariantName, untilMs = MINUTE_MS): Run {
  const requests: SimulatedRequest[] = [];
  const traffic = {
    pattern: settings.pattern,
    perSecond: settings.rate,
    durationMs: untilMs,
    seed: settings.seed,
  };
  const summary = simulate(subjectOf(settings, variant), traffic, (request) => requests.push(request));
  return { summary, requests, untilMs };
}

/** Requests with that outcome in each slot of the minute, placed at the slot's middle. */
export function countBySlot({ requests }: Run, outcome: Outcome | 'any', slotMs: number): Point[] {
  const counts = new Array<number>(MINUTE_MS / slotMs).fill(0);
  for (const request of requests) {
    if (outcome === 'any' || request.outcome === outcome) counts[Math.floor(request.atMs / slotMs)]++;
  }
  return counts.map((y, slot) => ({ x: ((slot + 0.5) * slotMs) / 1000, y }));
}

export const tallestSlot = (whole: Run, slotMs: number): number =>
  Math.max(1, ...countBySlot(whole, 'any', slotMs).map(({ y }) => y));

/** How many requests were let through in the window before each moment at which that number changes. */
export function windowLoad({ requests, untilMs }: Run, windowMs: number): Point[] {
  const changes = new Map([0, untilMs].map((atMs) => [atMs, 0]));
  const add = (atMs: number, change: number) =>
    atMs <= untilMs && changes.set(atMs, (changes.get(atMs) ?? 0) + change);
  for (const { atMs, delayMs, outcome } of requests) {
    if (outcome !== 'served' && outcome !== 'queued') continue;
    add(atMs + delayMs, 1);
    add(atMs + delayMs + windowMs, -1);
  }
  let load = 0;
  return [...changes]
    .sort(([a], [b]) => a - b)
    .map(([atMs, change]) => ({ x: atMs / 1000, y: (load += change) }));
}
