import type { ServerResponse } from 'node:http';
import type { Decision } from '../../limiter/types';
import type { CompiledPolicy } from '../../policy/compiled';
import { messageOf } from '../../support/errors';
import type { Log } from '../../support/log';
import { hasLeft, onClose, type Exchange } from './disconnect';

export type Ending = 'success' | 'failure' | 'unknown';

/** A charge that is given back or kept by how the request ends. */
interface Counted {
  readonly decision: Decision;
  readonly policy: CompiledPolicy;
  /** The policy's own verdict on a response, if it has one. */
  readonly isFailure: (() => unknown) | undefined;
  readonly log: Log;
}

async function refundIfDue({ decision, policy, isFailure, log }: Counted, ending: Ending): Promise<void> {
  try {
    const failed = isFailure ? Boolean(await isFailure()) : ending === 'failure';
    if (failed === (policy.count === 'successes')) await decision.refund(policy.name);
  } catch (error) {
    const message = `isFailure of policy "${policy.name}" threw, so the request stays charged: ${messageOf(error)}`;
    log.warnOnce('WEIRGATE_IS_FAILURE_THREW', message, policy.name);
  }
}

/** What a request holds until it ends: slots to free, and charges that depend on its outcome. */
export class Outcome {
  #slots: Decision[] = [];
  #counted: Counted[] = [];
  #thrown = false;
  /** The handler ended the response while the client was still there. */
  #answered = false;
  readonly #watching: boolean;

  /** With an exchange it follows the response; without one, `finish` must be called. */
  constructor(exchange: Exchange | undefined) {
    this.#watching = exchange !== undefined;
    if (exchange) this.#watch(exchange);
  }

  holdSlots(decision: Decision): void {
    this.#slots.push(decision);
  }

  count(counted: Counted): void {
    this.#counted.push(counted);
  }

  markThrown(): void {
    this.#thrown = true;
    this.releaseSlots();
  }

  releaseSlots(): void {
    for (const decision of this.#slots.splice(0)) void decision.release();
  }

  /** The handler is done. Where there is a response, what is refunded still follows from that. */
  finish(ending: Ending): void {
    if (ending === 'failure') this.#thrown = true;
    this.releaseSlots();
    if (!this.#watching) this.#settle(this.#thrown ? 'failure' : ending);
  }

  #settle(ending: Ending): void {
    const counted = this.#counted.splice(0);
    if (ending !== 'unknown') for (const each of counted) void refundIfDue(each, ending);
  }

  #watch(exchange: Exchange): void {
    const { response } = exchange;
    // No event tells of an `end()` after the client has left, and that is when its slot comes free.
    const end = response.end.bind(response) as (...parts: unknown[]) => ServerResponse;
    response.end = (...parts: unknown[]) => {
      this.#answered ||= !hasLeft(exchange);
      this.releaseSlots();
      return end(...parts);
    };
    onClose(exchange, () => {
      for (const decision of this.#slots) decision.abandon();
      const succeeded = !this.#thrown && response.statusCode >= 200 && response.statusCode < 300;
      if (this.#answered) return this.#settle(succeeded ? 'success' : 'failure');
      // A response cut short has no status for `isFailure` to judge.
      this.#counted = this.#counted.filter(({ isFailure }) => !isFailure);
      this.#settle(this.#thrown && response.headersSent ? 'failure' : 'unknown');
    });
  }
}
