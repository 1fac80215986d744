// What the provider's headers still allow one credential.
//
// A response knows nothing of the calls that began after it, here or on other instances. So the fleet keeps a
// running total of what it has spent, and "5 remain", said to the call that took the total to 40, becomes a
// ceiling of 45 on that total. Times are `performance.now()`.
import type { Settings } from '../settings';
import type { Quota } from './quota';

/** Providers round a reset up to a whole second. */
const ROUNDING_MS = 1000;
/** With no `limit`, calls are spaced out once no more than this share of the quota is left. */
const SLOW_DOWN_SHARE = 0.2;
/** Until then a whole quota takes this long. In a sharper burst calls overtake each other and mislead us. */
const BURST_MS = 500;
/** How far our idea of a window's end may lag the provider's: a round trip, and the wait for a turn. */
const LAG_MS = 250;

/** In a longer window, a reset that is told a second late costs too little to matter. */
const MAX_FELT_WINDOW_MS = 10_000;
/** The last fifth of a smaller quota is too few calls to spread over a fleet. */
const MIN_SPREAD_LIMIT = 30;

export interface Rate {
  readonly limit: number;
  readonly windowMs: number;
  /** True for the quick rate that holds while the wall is far. */
  readonly isBurst?: boolean;
}

/** A stretch of time in which the provider's count only falls. */
interface Span {
  ceiling: number;
  remaining: number;
  endsAtMs: number;
  /** The ceiling lifts this long before the end. */
  readonly graceMs: number;
}

/** How things stood when a call began. */
export interface Mark {
  readonly total: number;
  readonly degraded: boolean;
  readonly span: Span | undefined;
  /** The least that was known to remain, or -1 if nothing was known. */
  readonly remaining: number;
}

export class Allowance {
  private total = 0;
  private degraded = false;
  private span: Span | undefined;
  private rate: Rate | undefined;
  /** True while the provider serves calls and says nothing of a quota. */
  private silent = false;
  /** True if the window is short, and only a response can tell just when it ends. */
  private feelsForEnd = false;
  private mostRemaining = 0;

  constructor(private readonly settings: Settings) {}

  /** Notes the fleet's total. While the store is down it is counted apart, so older ceilings mean nothing. */
  count(total: number, degraded: boolean): void {
    if (degraded !== this.degraded) this.span = undefined;
    this.degraded = degraded;
    this.total = total;
  }

  /** Spends `cost` on a call that begins now. */
  begin(cost: number, nowMs: number): Mark {
    this.total += cost;
    const { total, degraded, span } = this;
    return { total, degraded, span, remaining: this.live(nowMs)?.remaining ?? -1 };
  }

  /** How long until `cost` more may be spent. */
  waitMs(cost: number, nowMs: number): number {
    const span = this.live(nowMs);
    return span && this.total + cost > span.ceiling ? Math.max(0, span.endsAtMs - span.graceMs - nowMs) : 0;
  }

  /** True when only a response can tell how fast to go. */
  isUnknown(nowMs: number): boolean {
    return this.settings.limit === undefined && !this.silent && !this.live(nowMs);
  }

  /** With no `limit`: the rate to keep while spending `cost` more, if the provider has named any. */
  rateFor(cost: number, nowMs: number): Rate | undefined {
    if (this.settings.limit !== undefined) return undefined;
    const span = this.live(nowMs);
    if (!span || !this.rate) return this.silent ? undefined : this.rate;
    const share = Math.min(SLOW_DOWN_SHARE, (span.endsAtMs - nowMs) / this.rate.windowMs);
    const { limit, windowMs } = this.rate;
    const left = span.ceiling - this.total - cost;
    if (left >= limit * share) return { limit, windowMs: BURST_MS, isBurst: true };
    if (!this.feelsForEnd) return this.rate;
    // What is left is made to last until the told end, so some call is served just after the real one, and says so.
    const spacingMs = (span.endsAtMs - nowMs) / Math.max(1, left + 2);
    return { limit, windowMs: Math.max(windowMs, Math.ceil(limit * spacingMs)) };
  }

  /** Takes in one response. Returns how long the whole fleet must pause because nothing remains. */
  hear(mark: Mark, quota: Quota | undefined, served: boolean, nowMs: number): number {
    this.silent = served && !quota;
    if (!quota) return 0;
    this.learnRate(quota);
    const { span } = this;
    const refilled = quota.remaining >= mark.remaining;
    const ceiling = mark.degraded === this.degraded ? mark.total + quota.remaining : Infinity;

    if (!span || (span === mark.span && refilled)) {
      this.span = this.open(quota, ceiling, nowMs);
    } else if (span === mark.span || refilled) {
      // Responses overtake each other, so within a span only the lowest ceiling is safe.
      span.ceiling = Math.min(span.ceiling, ceiling);
      span.remaining = Math.min(span.remaining, quota.remaining);
      // Earlier responses tell where in its rounded second the reset falls.
      const toldMs = nowMs + quota.resetMs;
      span.endsAtMs = Math.max(toldMs - ROUNDING_MS, Math.min(span.endsAtMs, toldMs));
    } else {
      // A straggler from a span that has ended.
      return 0;
    }
    return quota.remaining === 0 ? Math.max(0, this.span!.endsAtMs - nowMs) : 0;
  }

  private live(nowMs: number): Span | undefined {
    return this.span && this.span.endsAtMs > nowMs ? this.span : undefined;
  }

  private open(quota: Quota, ceiling: number, nowMs: number): Span {
    const { limit, window, capacity } = this.settings;
    const { remaining, resetMs } = quota;
    const isOurs = limit !== undefined && quota.limit === limit && (quota.windowMs ?? window) === window;
    const windowMs = isOurs ? window : quota.windowMs;
    // A reset less than a second past a whole window is that window, rounded up.
    const isRounded = remaining > 0 && windowMs !== undefined && resetMs - windowMs < ROUNDING_MS;
    return {
      ceiling,
      remaining,
      endsAtMs: nowMs + (isRounded ? Math.min(resetMs, windowMs) : resetMs),
      // Even spacing at the provider's own limit meets the ceiling just as the next window opens.
      graceMs: isOurs && capacity === undefined ? LAG_MS : 0,
    };
  }

  /** What the provider leaves unsaid is taken from the most that it has offered. */
  private learnRate({ limit, windowMs, remaining, resetMs, isCoarse }: Quota): void {
    const known = limit === undefined || limit === this.rate?.limit ? this.rate : undefined;
    this.rate = {
      limit: limit ?? Math.max(known?.limit ?? 0, remaining + 1),
      windowMs: windowMs ?? Math.max(known?.windowMs ?? 1000, Math.ceil(resetMs / 1000) * 1000),
    };
    this.mostRemaining = Math.max(known ? this.mostRemaining : 0, remaining);
    const endIsHidden =
      isCoarse === true && windowMs === undefined && this.rate.windowMs <= MAX_FELT_WINDOW_MS;
    // A bucket that is much smaller than its limit always looks nearly spent.
    const fills = this.mostRemaining > this.rate.limit / 2;
    this.feelsForEnd = endIsHidden && fills && this.rate.limit >= MIN_SPREAD_LIMIT;
  }
}
