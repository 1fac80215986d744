import type { ServerResponse } from 'node:http';
import type { Decision } from '../../limiter/types';
import type { CompiledPolicy } from '../../policy/compiled';
import { messageOf } from '../../support/errors';
import type { Log } from '../../support/log';
import type { Ending } from '../types';
import type { Arrival } from './arrival';
import type { Exchange } from './exchange';

/** A charge that is given back or kept by how the request ends. */
interface Counted {
  readonly decision: Decision;
  readonly policy: CompiledPolicy;
  readonly log: Log;
}

/** What a request holds until it ends: slots to free, and charges that depend on its outcome. */
export class Outcome {
  /** While true, a response that ends is a failure whatever its status. */
  awaitsGuards = false;
  readonly #arrival: Arrival<unknown, unknown>;
  #slots: Decision[] = [];
  #counted: Counted[] = [];
  #thrown = false;
  /** The handler ended the response while the client was still there. */
  #answered = false;

  /** It follows the response. Where there is none, `finish` must be called. */
  constructor(arrival: Arrival<unknown, unknown>) {
    this.#arrival = arrival;
    if (arrival.exchange) this.#watch(arrival.exchange);
  }

  hold(decision: Decision, policy: CompiledPolicy, log: Log): void {
    if (policy.holdsSlots) this.#slots.push(decision);
    else this.#counted.push({ decision, policy, log });
  }

  markThrown(): void {
    this.#thrown = true;
    this.releaseSlots();
  }

  releaseSlots(): void {
    while (this.#slots.length > 0) void this.#slots.shift()!.release();
  }

  /** The handler is done. Where there is a response, what is refunded still follows from that. */
  finish(ending: Ending): void {
    if (ending === 'failure') this.#thrown = true;
    this.releaseSlots();
    if (!this.#arrival.exchange) this.#settle(this.#thrown ? 'failure' : ending);
  }

  #settle(ending: Ending): void {
    const counted = this.#counted;
    this.#counted = [];
    if (ending !== 'unknown') for (const each of counted) void this.#refundIfDue(each, ending);
  }

  async #refundIfDue({ decision, policy, log }: Counted, ending: Ending): Promise<void> {
    const { request, response } = this.#arrival;
    const isFailure = response === undefined ? undefined : policy.isFailure;
    try {
      const verdict: unknown = isFailure?.(request, response);
      const failed = isFailure ? Boolean(await verdict) : ending === 'failure';
      if (failed === (policy.count === 'successes')) await decision.refund(policy.name);
    } catch (error) {
      const message = `isFailure of policy "${policy.name}" threw, so the request stays charged: ${messageOf(error)}`;
      log.warnOnce('WEIRGATE_IS_FAILURE_THREW', message, policy.name);
    }
  }

  /** The client has left, but the handler may be at work still. One that pipes a stream will never call `end()`. */
  #abandonSlots(response: ServerResponse): void {
    for (const decision of this.#slots) decision.abandon();
    const release = (): void => this.releaseSlots();
    response.once('unpipe', release).once('pipe', release);
  }

  #watch(exchange: Exchange): void {
    const { response } = exchange;
    // No event tells of an `end()` after the client has left, and that is when its slot comes free.
    const end = response.end.bind(response) as (...parts: unknown[]) => ServerResponse;
    response.end = (...parts: unknown[]) => {
      this.#thrown ||= this.awaitsGuards;
      this.#answered ||= !exchange.hasLeft();
      this.releaseSlots();
      return end(...parts);
    };
    exchange.onClose(() => {
      if (this.#slots.length > 0) this.#abandonSlots(response);
      const succeeded = !this.#thrown && response.statusCode >= 200 && response.statusCode < 300;
      if (this.#answered) return this.#settle(succeeded ? 'success' : 'failure');
      // A response cut short has no status for `isFailure` to judge.
      this.#counted = this.#counted.filter(({ policy }) => !policy.isFailure);
      this.#settle(this.#thrown && response.headersSent ? 'failure' : 'unknown');
    });
  }
}
