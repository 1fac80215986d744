import { WeirgateError } from '@weirgate/core';
import type { Budget } from '@weirgate/core/internal';
import { enforcing, rateBudgetOf, type Subject } from './subject';
import { PATTERNS, seededRandom, type PatternName } from './traffic';

const MAX_REQUESTS = 20_000_000;
const DEFAULT_WINDOWS = 6;

export interface Traffic {
  readonly pattern: PatternName;
  /** Requests a second. A pattern of bursts sends one window's worth in each. */
  readonly perSecond: number;
  readonly durationMs: number;
  readonly seed: number;
}

export type Outcome = 'served' | 'queued' | 'refused' | 'locked-out';

export interface SimulatedRequest {
  /** Since the start of the run. */
  readonly atMs: number;
  readonly outcome: Outcome;
  /** How long it queued. */
  readonly delayMs: number;
}

export interface Summary {
  readonly requests: number;
  /** Includes `queued`. */
  readonly served: number;
  readonly queued: number;
  readonly refused: number;
  /** The most requests let through in any span of one window, wherever it starts. Queued ones count as they leave. */
  readonly mostInWindow: number;
  readonly worstWaitMs: number;
}

const isCalendarMonth = (budget: Budget) => budget.quota && budget.windowMs > 86_400_000;

/** When the fixed window of that number starts, as a date. A run begins with window 0. */
function windowStartAtMs(budget: Budget, index: number): number {
  if (isCalendarMonth(budget)) return Date.UTC(2100, 3 + index);
  return (Math.ceil(Date.UTC(2100, 3) / budget.windowMs) + index) * budget.windowMs;
}

/** Fills in what was not chosen with traffic that suits the subject's numbers. */
export function trafficFor(subject: Subject, chosen: Partial<Traffic> & Pick<Traffic, 'pattern'>): Traffic {
  const { rule, windowMs } = rateBudgetOf(subject);
  const allowedPerWindow = Math.max(1, rule.limit / (subject.cost || 1));
  return {
    pattern: chosen.pattern,
    perSecond: chosen.perSecond ?? (PATTERNS[chosen.pattern].usualLoad * allowedPerWindow * 1000) / windowMs,
    durationMs: chosen.durationMs ?? DEFAULT_WINDOWS * windowMs,
    seed: chosen.seed ?? 1,
  };
}

const tooMany = () =>
  new WeirgateError(
    'WEIRGATE_SIMULATION_TOO_LARGE',
    `This is more than ${MAX_REQUESTS.toLocaleString('en-US')} requests. Lower the rate or the duration, or scale the limit and its window down together.`,
  );

/** Counts the times in the window that ends at each. Times never go back. */
function createWindowCounter(windowMs: number): (atMs: number) => number {
  let times: number[] = [];
  let oldest = 0;
  return (atMs) => {
    times.push(atMs);
    while (times[oldest] <= atMs - windowMs) oldest++;
    if (oldest > times.length / 2) [times, oldest] = [times.slice(oldest), 0];
    return times.length - oldest;
  };
}

/** Sends the traffic to one key of the real engine, enforcing whatever the policy's mode. Same input, same result. */
export function simulate(
  subject: Subject,
  traffic: Traffic,
  watch?: (request: SimulatedRequest) => void,
): Summary {
  const budget = rateBudgetOf(subject);
  const { windowMs } = budget;
  const { pattern, perSecond, durationMs, seed } = traffic;
  if ((perSecond * Math.max(durationMs, windowMs)) / 1000 > MAX_REQUESTS) throw tooMany();

  const { name, plan, cost } = subject;
  const virtual = enforcing(subject);
  const asked = [{ policy: name, key: 'client', plan, cost }];
  const startMs = windowStartAtMs(budget, 0);
  const arrivals = PATTERNS[pattern].arrivals({
    // Rounded, so that a rate worked out from a limit gives that very limit back.
    perWindow: Number(((perSecond * windowMs) / 1000).toPrecision(12)),
    windowMs,
    windowStartMs: (index) => windowStartAtMs(budget, index) - startMs,
    durationMs,
    random: seededRandom(seed),
  });
  const countInWindow = createWindowCounter(windowMs);
  const summary = { requests: 0, served: 0, queued: 0, refused: 0, mostInWindow: 0, worstWaitMs: 0 };

  let atMs = 0;
  for (let next = arrivals.next(); !next.done && next.value < durationMs;) {
    if (++summary.requests > MAX_REQUESTS) throw tooMany();
    atMs = Math.max(atMs, Math.floor(next.value));
    virtual.clock.set(startMs + atMs);
    const { allowed, reason, delayMs, retryAfterMs } = virtual.decide(asked);
    if (allowed) {
      summary.served++;
      if (delayMs > 0) summary.queued++;
      summary.mostInWindow = Math.max(summary.mostInWindow, countInWindow(atMs + delayMs));
      summary.worstWaitMs = Math.max(summary.worstWaitMs, delayMs);
      watch?.({ atMs, outcome: delayMs > 0 ? 'queued' : 'served', delayMs });
    } else {
      summary.refused++;
      watch?.({ atMs, outcome: reason === 'lockout' ? 'locked-out' : 'refused', delayMs: 0 });
    }
    next = arrivals.next(retryAfterMs);
  }
  return summary;
}
