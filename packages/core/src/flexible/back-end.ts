// Calls to a rate-limiter-flexible back end, under the same deadline and breaker as calls to Redis.
import { setTimeout as sleep } from 'node:timers/promises';
import { Breaker, type Health } from '../stores/breaker';
import { MAX_QUEUED_CALLS, Queue } from '../stores/queue';
import { CONNECT_GRACE_MS, Watchdog } from '../stores/watchdog';
import { messageOf, WeirgateError } from '../support/errors';
import type { FlexibleLimiter } from './counters';

/** More than a connection pool usually holds. The rest wait here, where giving up on them charges nothing. */
const MAX_CALLS_IN_FLIGHT = 32;
const TABLE_POLL_MS = 10;
const PROBE_LIFETIME = { customDuration: 60 };

interface Call {
  work(counters: FlexibleLimiter, givenUp: () => boolean): Promise<unknown>;
  done(error: Error | undefined): void;
}

function classify(error: unknown): Error {
  const message = messageOf(error) || String((error as { code?: string }).code);
  if (!/authentication failed|access denied|permission denied|not authorized|does not exist/i.test(message)) {
    return new Error(message);
  }
  return new WeirgateError(
    'WEIRGATE_STORE_MISCONFIGURED',
    `The store cannot be used: ${message}. Check its settings.`,
  );
}

export class BackEnd {
  private readonly breaker: Breaker;
  private readonly watchdog: Watchdog;
  private readonly queue = new Queue<Call>();
  private readonly inFlight = new Set<Call>();
  private opened = false;
  private whenIdle: (() => void) | undefined;

  constructor(
    private readonly counters: () => FlexibleLimiter,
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
      return done(new Error('too many calls are waiting for the store'));
    this.queue.push({ work, done });
    this.pump();
  }

  async close(): Promise<void> {
    if (!this.breaker.error && this.inFlight.size > 0)
      await new Promise<void>((resolve) => (this.whenIdle = resolve));
    this.breaker.stop();
    this.fail(this.breaker.error);
  }

  /** The first write may have to connect and wait for a table; the second shows how fast the store answers. */
  private async open(): Promise<void> {
    const write = (counters: FlexibleLimiter) => counters.penalty('probe', 0, PROBE_LIFETIME);
    const attempt = (patienceMs: number, work: Call['work']) =>
      new Promise<void>((resolve, reject) => {
        this.watchdog.patienceMs = patienceMs;
        this.start({ work, done: (error) => (error ? reject(error) : resolve()) });
      });
    await attempt(Math.max(CONNECT_GRACE_MS, this.timeoutMs), async (_, givenUp) => {
      while (!givenUp()) {
        try {
          return await write(this.counters());
        } catch (error) {
          if (!/not created yet/i.test(messageOf(error))) throw error;
          await sleep(TABLE_POLL_MS);
        }
      }
    });
    await attempt(this.timeoutMs, write);
    this.opened = true;
    this.pump();
  }

  private pump(): void {
    while (this.opened && this.inFlight.size < MAX_CALLS_IN_FLIGHT && this.queue.length > 0)
      this.start(this.queue.shift()!);
    if (this.inFlight.size === 0) this.whenIdle?.();
  }

  private start(call: Call): void {
    const startedAtMs = performance.now();
    const givenUp = () => !this.inFlight.has(call);
    this.watchdog.expect(startedAtMs);
    this.inFlight.add(call);
    (async () => call.work(this.counters(), givenUp))().then(
      () => {
        if (!this.inFlight.delete(call)) return;
        const nowMs = performance.now();
        this.watchdog.heard(nowMs, this.inFlight.size > 0);
        this.health.answered(nowMs - startedAtMs);
        call.done(undefined);
        this.pump();
      },
      (error) => givenUp() || this.fail(error),
    );
  }

  private fail(cause: unknown): void {
    const error = classify(cause);
    const calls = [...this.inFlight, ...this.queue.drain()];
    this.opened = false;
    this.inFlight.clear();
    this.watchdog.stop();
    this.breaker.open(error);
    for (const call of calls) call.done(error);
    this.whenIdle?.();
  }
}
