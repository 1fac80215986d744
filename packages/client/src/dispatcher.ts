// The life of a call: queue, attempt, read the answer, and perhaps go round again.
import { WeirgateError } from '@weirgate/core';
import { checkCost, MAX_TIMER_MS } from '@weirgate/core/internal';
import { circuitOpen, closed, queueFull, tooCostly, waitTooLong } from './errors';
import { onAbort } from './pacing/abort';
import { Breaker } from './pacing/breaker';
import { Bulkhead } from './pacing/bulkhead';
import type { Lane } from './pacing/lane';
import { Lanes } from './pacing/lanes';
import { Ledger } from './pacing/ledger';
import type { Provider, Ticket } from './pacing/standing';
import { defaultAnswerOf } from './provider/answer';
import { readReport, type Report } from './provider/report';
import { Retries } from './retries';
import { checkFit, MAX_LIMIT, type Settings } from './settings';
import type { CallOptions, Outcome, PacerStats } from './types';

export interface Job<Result> extends CallOptions {
  readonly work: () => Result | PromiseLike<Result>;
  /** True if it can be sent only once. */
  readonly once?: boolean;
}

export class Dispatcher {
  private readonly provider: Provider;
  private readonly lanes: Lanes;
  private readonly retries: Retries;
  /** For each waiting call, a function that fails it. */
  private readonly waiting = new Set<(error: unknown) => void>();
  private inFlight = 0;
  private submitted = 0;
  private unfinished = 0;
  /** The store's sockets and timers let the process exit, so calls under way hold it open with this. */
  private keepAlive: NodeJS.Timeout | undefined;
  private closing: Promise<void> | undefined;
  private onIdle: (() => void) | undefined;

  constructor(private readonly settings: Settings) {
    checkFit(settings);
    this.provider = {
      settings,
      ledger: new Ledger(settings),
      breaker: settings.breaker ? new Breaker(settings, settings.breaker) : undefined,
      bulkhead: new Bulkhead(settings.concurrency),
    };
    this.lanes = new Lanes(this.provider);
    this.retries = new Retries(settings);
  }

  async dispatch<Result>(job: Job<Result>): Promise<Result> {
    const { name, maxQueue } = this.settings;
    this.check(job);
    if (this.waiting.size >= maxQueue) throw queueFull(name, maxQueue);
    const { lane, letGo } = this.lanes.hold(job.credential ?? '');
    if (this.unfinished++ === 0) this.keepAlive = setInterval(() => {}, MAX_TIMER_MS);
    try {
      const openMs = lane.standing.openMs(performance.now());
      if (openMs > 0) throw circuitOpen(name, Math.max(openMs, lane.standing.pausedMs(performance.now())));
      const outcome = await this.attemptUntilDone(job, lane);
      if (outcome.status === 'rejected') throw outcome.reason;
      return outcome.value as Result;
    } finally {
      letGo();
      if (--this.unfinished === 0) {
        clearInterval(this.keepAlive);
        this.onIdle?.();
      }
    }
  }

  stats(): PacerStats {
    return { queued: this.waiting.size, inFlight: this.inFlight };
  }

  close(): Promise<void> {
    return (this.closing ??= this.shutDown());
  }

  private async shutDown(): Promise<void> {
    const error = closed(this.settings.name);
    for (const fail of this.waiting) fail(error);
    if (this.unfinished > 0) await new Promise<void>((resolve) => (this.onIdle = resolve));
    await Promise.all([this.provider.ledger.close(), this.provider.breaker?.close()]);
  }

  private check({ cost = 1, credential }: CallOptions): void {
    const { name, limit, capacity } = this.settings;
    checkCost(cost);
    const most = capacity ?? limit ?? MAX_LIMIT;
    if (cost > most) throw tooCostly(name, cost, most);
    if (typeof (credential ?? '') !== 'string') {
      throw new WeirgateError(
        'WEIRGATE_BAD_KEY',
        `A credential is a string; got one of type ${typeof credential}.`,
      );
    }
  }

  private async attemptUntilDone(job: Job<unknown>, lane: Lane): Promise<Outcome> {
    const { name, maxWait, retry } = this.settings;
    const order = this.submitted++;
    const nextBackoffMs = this.retries.begin();
    for (let retried = 0, delayMs = 0; ; retried++) {
      const ticket = await this.waitForTurn(job, lane, order, delayMs);
      const { outcome, report } = await this.attempt(job, lane, ticket, nextBackoffMs);
      const mayRepeat = report?.status === 429 || (report?.status === 503 && job.idempotent === true);
      const wantsRetry = mayRepeat && !job.once && retried < retry.retries;
      const tooLong = wantsRetry && report.cooldownMs > maxWait;
      const stillStorming = ticket.isProbe && report?.status === 429;
      if (!tooLong && (!wantsRetry || stillStorming || this.closing || !this.retries.spend())) return outcome;

      discard(outcome);
      if (tooLong) throw waitTooLong(name, report.cooldownMs, maxWait);
      // A cooldown holds the whole lane, and the call keeps its place there. Without one it backs off alone.
      delayMs = report.status === 503 && report.cooldownMs === 0 ? nextBackoffMs() : 0;
    }
  }

  /** Runs in the caller's own async context, so tracing and `AsyncLocalStorage` carry through the queue. */
  private async attempt(job: Job<unknown>, lane: Lane, ticket: Ticket, nextBackoffMs: () => number) {
    const { answerOf = defaultAnswerOf, followHeaders } = this.settings;
    this.inFlight++;
    const [outcome] = await Promise.allSettled([(async () => await job.work())()]);
    this.inFlight--;
    let report: Report | undefined;
    try {
      const answer = answerOf(outcome) ?? (outcome.status === 'fulfilled' ? { status: 200 } : undefined);
      report = answer && readReport(answer, followHeaders, nextBackoffMs);
    } finally {
      await lane.finish(ticket, report);
    }
    return { outcome, report };
  }

  private waitForTurn({ cost = 1, signal }: CallOptions, lane: Lane, order: number, delayMs: number) {
    return new Promise<Ticket>((resolve, reject) => {
      signal?.throwIfAborted();
      if (this.closing) throw closed(this.settings.name);
      const settle = () => {
        call.settled = true;
        this.waiting.delete(call.fail);
        clearTimeout(timer);
        stopWatching?.();
      };
      const call = {
        order,
        cost,
        settled: false,
        start: (ticket: Ticket) => {
          settle();
          resolve(ticket);
        },
        fail: (error: unknown) => {
          settle();
          lane.leave(call);
          // eslint-disable-next-line @typescript-eslint/prefer-promise-reject-errors -- an abort's reason may be anything
          reject(error);
        },
      };
      const stopWatching = signal && onAbort(signal, () => call.fail(signal.reason));
      const timer =
        delayMs > 0 ? setTimeout(() => lane.enter(call), Math.min(delayMs, MAX_TIMER_MS)) : undefined;
      this.waiting.add(call.fail);
      if (!timer) lane.enter(call);
    });
  }
}

/** An unread body would keep its connection busy. */
function discard(outcome: Outcome): void {
  const body = outcome.status === 'fulfilled' && (outcome.value as Partial<Response> | undefined)?.body;
  if (body && typeof body.cancel === 'function') body.cancel().catch(() => {});
}
