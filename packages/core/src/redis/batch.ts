// The calls that share one run of the batch script.
import type { Claim } from '../stores/claim';
import type { Done } from '../stores/types';
import { decodeCall, type Reply } from './decode';
import { encodeBatch, type Call } from './encode';
import { APPLIED, HEAD_NUMBERS, LATE, MARKER_GRACE_MS } from './protocol';
import {
  defineScript,
  type Bytes,
  type Request,
  type RoundTrip,
  type ScriptInput,
  type Sending,
} from './script';
import { BATCH_SCRIPT } from './scripts.generated';

const SCRIPT = defineScript(BATCH_SCRIPT);
const MAX_SENDINGS = 4;

/** What all of one store's batches share. */
export interface BatchContext {
  readonly prefix: Bytes;
  readonly instanceId: string;
  readonly testClock: (() => number) | undefined;
  lastBatchId: number;
}

export class Batch implements Request {
  readonly script = SCRIPT;
  size = 0;
  private readonly calls: (Call & { readonly done: Done })[] = [];
  private readonly id: number;
  private sendings = 0;
  private sentAtMs = 0;

  constructor(
    private readonly context: BatchContext,
    readonly tag: string,
    readonly slot?: number,
  ) {
    this.id = ++context.lastBatchId;
  }

  /** Returns how many calls it now holds. */
  add(operation: number, claims: readonly Claim[], done: Done): number {
    this.size += claims.length;
    return this.calls.push({ operation, claims, done });
  }

  encode({ deadlineMs, mayRepeat }: Sending): ScriptInput {
    const { prefix, instanceId, testClock } = this.context;
    this.sentAtMs = testClock ? testClock() : performance.now();
    // A probe writes a marker too, to learn whether the server takes writes.
    const marker =
      mayRepeat || this.size === 0 ? `${prefix}:batch{${this.tag}}${instanceId}.${this.id}` : undefined;
    const testClockMs = testClock ? Math.floor(this.sentAtMs) : -1;
    return encodeBatch({ id: this.id, deadlineMs, testClockMs, marker, prefix }, this.calls, this.size);
  }

  accept(reply: unknown, round: RoundTrip): boolean {
    if (!Array.isArray(reply) || reply[1] !== this.id)
      throw new Error('a reply did not belong to its request');
    const [status, , serverMicros] = reply as number[];
    round.noteServerTime(serverMicros / 1000);
    // Late means not applied, as long as the marker of any earlier copy would still have been there.
    if (status === LATE && round.elapsedMs < MARKER_GRACE_MS && ++this.sendings < MAX_SENDINGS) return false;
    if (status !== APPLIED) {
      this.fail(new Error(status === LATE ? 'the call reached Redis too late' : 'the reply was lost'));
      return true;
    }
    const batchMs = Math.floor(this.context.testClock ? this.sentAtMs : serverMicros / 1000);
    let at = HEAD_NUMBERS;
    let epoch = serverMicros;
    for (const { claims, done } of this.calls) {
      at = decodeCall(reply as Reply, at, batchMs, epoch++, claims);
      done(undefined, this.sentAtMs);
    }
    return true;
  }

  fail(error: Error): void {
    for (const { done } of this.calls) done(error, this.sentAtMs);
  }
}
