/** A timer tick counts for at most this many ticks' time: any more was our own event loop being busy. */
const MOST_TICKS_COUNTED = 2;
const TICKS_PER_TIMEOUT = 5;
const LONGEST_TICK_MS = 50;

/** Making a connection takes several round trips, and perhaps DNS and TLS, so it gets at least this long. */
export const CONNECT_GRACE_MS = 1000;

/**
 * Gives up on a store that stays silent while it owes an answer. It measures the store's silence, not a call's
 * age, so neither a long queue nor a stall of our own event loop looks like a failure. Its timer runs only while
 * answers are owed, and keeps the process alive for them.
 */
export class Watchdog {
  /** The silence that ends the wait. */
  patienceMs: number;
  /** A clock that runs while answers are owed, and leaves out stalls of our own event loop. */
  waitedMs = 0;
  private tickedAtMs = 0;
  private readonly tickMs: number;
  private timer: ReturnType<typeof setInterval> | undefined;
  private watching = false;
  private silentMs = 0;
  private countedToMs = 0;
  private promisedUntilMs = 0;

  constructor(
    timeoutMs: number,
    private readonly giveUp: (error: Error) => void,
  ) {
    this.patienceMs = timeoutMs;
    this.tickMs = Math.min(LONGEST_TICK_MS, timeoutMs / TICKS_PER_TIMEOUT);
  }

  /**
   * An answer is owed. Returns the earliest time, by `performance.now()`, at which we might stop waiting for it,
   * which `slackMs` puts off.
   */
  expect(nowMs: number, slackMs = 0): number {
    if (!this.watching) this.heard(nowMs, true);
    this.timer ??= setInterval(() => this.tick(), this.tickMs);
    const untilMs = nowMs + this.patienceMs - this.silentMs - this.uncountedMs(nowMs) + slackMs;
    if (slackMs > 0) this.promisedUntilMs = Math.max(this.promisedUntilMs, untilMs);
    return untilMs;
  }

  heard(nowMs: number, stillOwed: boolean): void {
    this.watching = stillOwed;
    if (!stillOwed) this.promisedUntilMs = 0;
    this.silentMs = 0;
    this.countedToMs = nowMs;
  }

  stop(): void {
    this.watching = false;
    clearInterval(this.timer);
    this.timer = undefined;
  }

  private uncountedMs(nowMs: number): number {
    return Math.min(nowMs - this.countedToMs, MOST_TICKS_COUNTED * this.tickMs);
  }

  private tick(): void {
    if (!this.watching) return this.stop();
    const nowMs = performance.now();
    this.waitedMs += Math.min(nowMs - this.tickedAtMs, MOST_TICKS_COUNTED * this.tickMs);
    this.tickedAtMs = nowMs;
    this.silentMs += this.uncountedMs(nowMs);
    this.countedToMs = nowMs;
    // Timers run before sockets are read, so the answer may be there already.
    if (this.silentMs >= this.patienceMs) setImmediate(() => this.confirm());
  }

  private confirm(): void {
    if (!this.watching || this.silentMs < this.patienceMs || performance.now() < this.promisedUntilMs) return;
    this.stop();
    this.giveUp(new Error(`no answer in ${this.patienceMs} ms`));
  }
}
