// Calls to a rate-limiter-flexible back end, under the same deadline and breaker as calls to Redis.
import { Breaker, TurnedAway, type Health } from '../stores/breaker';
import { MAX_QUEUED_CALLS, Queue } from '../stores/queue';
import { CONNECT_GRACE_MS, Watchdog } from '../stores/watchdog';
import { messageOf, WeirgateError } from '../support/errors';
import type { FlexibleLimiter } from './counters';

/** More than a connection pool usually holds. The rest wait here, where giving up on them charges nothing. */
const MAX_CALLS_IN_FLIGHT = 32;
/** A call hangs if one that started this many timeouts after it has been answered. */
const TIMEOUTS_UNTIL_OVERTAKEN = 3;
const PROBE_LIFETIME = { customDuration: 60 };
const NO_TABLE = /does not exist|doesn't exist|no such table|unknown database/i;
const NO_RIGHTS = /authentication failed|access denied|permission denied|not authorized/i;

interface Call {
  work(givenUp: () => boolean): Promise<unknown>;
  done(error: Error | undefined): void;
}

function classify(error: unknown): Error {
  const message = messageOf(error) || String((error as { code?: string }).code);
  if (!NO_TABLE.test(message) && !NO_RIGHTS.test(message)) return new Error(message);
  return new WeirgateError(
    'WEIRGATE_STORE_MISCONFIGURED',
    `The store cannot be used: ${message}. Check its settings.`,
  );
}

/**
 * Left to themselves, the SQL limiters try once to create their table, and end the process if the database is down.
 * So they are told that it exists, and their own method is called here when it proves not to.
 */
async function writeCreatingTable(counters: FlexibleLimiter, write: () => Promise<unknown>): Promise<void> {
  const { _createDbAndTable, _createTable } = counters as unknown as Record<string, () => Promise<void>>;
  const createTable = _createDbAndTable ?? _createTable;
  await write().catch(async (error) => {
    if (!createTable || !NO_TABLE.test(messageOf(error))) throw error;
    // Another instance may be creating it too, and then the write works all the same.
    const refusal = await createTable.call(counters).catch((cause: unknown) => cause);
    await write().catch((cause) => {
      throw refusal ?? cause;
    });
  });
}

export class BackEnd {
  private readonly breaker: Breaker;
  private readonly watchdog: Watchdog;
  private readonly queue = new Queue<Call>();
  /** Oldest first, each with the watchdog's `waitedMs` when it started. */
  private readonly inFlight = new Map<Call, number>();
  private opened = false;
  private whenIdle: (() => void) | undefined;

  constructor(
    private readonly counters: FlexibleLimiter,
    private readonly timeoutMs: number,
    private readonly health: Health,
  ) {
    this.watchdog = new Watchdog(timeoutMs, (error) => this.fail(error));
    this.breaker = new Breaker(health, () => this.open());
    this.open().catch(() => undefined);
  }

  call(work: Call['work'], done: Call['done']): void {
    if (this.breaker.error) return done(this.breaker.error);
    if (this.queue.length >= MAX_QUEUED_CALLS)
      return done(new TurnedAway('too many calls are waiting for the store'));
    this.queue.push({ work, done });
    this.pump();
  }

  async close(): Promise<void> {
    if (!this.breaker.error && this.inFlight.size > 0)
      await new Promise<void>((resolve) => (this.whenIdle = resolve));
    this.breaker.stop();
    this.fail(this.breaker.error);
  }

  /** The first write may have to connect and create a table. After an outage, a second must be answered in time. */
  private async open(): Promise<void> {
    const write = () => this.counters.penalty('probe', 0, PROBE_LIFETIME);
    const attempt = (patienceMs: number, work: Call['work']) =>
      new Promise<void>((resolve, reject) => {
        this.watchdog.patienceMs = patienceMs;
        this.start({ work, done: (error) => (error ? reject(error) : resolve()) });
      });
    await attempt(Math.max(CONNECT_GRACE_MS, this.timeoutMs), () => writeCreatingTable(this.counters, write));
    if (this.breaker.error) await attempt(this.timeoutMs, write);
    this.watchdog.patienceMs = this.timeoutMs;
    this.opened = true;
    this.pump();
  }

  private pump(): void {
    while (this.opened && this.inFlight.size < MAX_CALLS_IN_FLIGHT && this.queue.length > 0)
      this.start(this.queue.shift()!);
    if (this.inFlight.size + this.queue.length === 0) this.whenIdle?.();
  }

  private start(call: Call): void {
    const startedAtMs = performance.now();
    const givenUp = () => !this.inFlight.has(call);
    this.watchdog.expect(startedAtMs);
    this.inFlight.set(call, this.watchdog.waitedMs);
    (async () => call.work(givenUp))().then(
      () => givenUp() || this.finish(call, startedAtMs),
      (error) => givenUp() || this.fail(error),
    );
  }

  private finish(call: Call, startedAtMs: number): void {
    const nowMs = performance.now();
    const hungBeforeMs = this.inFlight.get(call)! - TIMEOUTS_UNTIL_OVERTAKEN * this.timeoutMs;
    this.inFlight.delete(call);
    // A locked row or one dead connection of a pool is no outage, so only its own calls are given up.
    for (const [older, waitedFromMs] of this.inFlight) {
      if (waitedFromMs >= hungBeforeMs) break;
      this.inFlight.delete(older);
      older.done(new Error('the store answered later calls but not this one'));
    }
    this.watchdog.heard(nowMs, this.inFlight.size > 0);
    this.health.answered(nowMs - startedAtMs);
    call.done(undefined);
    this.pump();
  }

  private fail(cause: unknown): void {
    const error = classify(cause);
    const calls = [...this.inFlight.keys(), ...this.queue.drain()];
    this.opened = false;
    this.inFlight.clear();
    this.watchdog.stop();
    this.breaker.open(error);
    for (const call of calls) call.done(error);
    this.whenIdle?.();
  }
}
