// The calls that share one run of the batch script.
import type { Claim } from '../stores/claim';
import type { Done } from '../stores/types';
import { decodeAnswer, encodeBatch, type Call } from './codec';
import { ANSWER_BYTES, APPLIED, HEAD_BYTES, LATE, MARKER_GRACE_MS } from './protocol';
import { defineScript, type Request, type RoundTrip, type Sending } from './script';
import { BATCH_SCRIPT } from './scripts.generated';

const SCRIPT = defineScript(BATCH_SCRIPT);
const MAX_SENDINGS = 4;

/** What all of one store's batches share. */
export interface BatchContext {
  readonly prefix: string;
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
  ) {
    this.id = ++context.lastBatchId;
  }

  /** Returns how many calls it now holds. */
  add(operation: number, claims: readonly Claim[], done: Done): number {
    this.size += claims.length;
    return this.calls.push({ operation, claims, done });
  }

  encode({ deadlineMs, mayRepeat }: Sending): (string | number | Buffer)[] {
    const { prefix, instanceId, testClock } = this.context;
    this.sentAtMs = testClock ? testClock() : performance.now();
    // A probe writes a marker too, to learn whether the server takes writes.
    const marker =
      mayRepeat || this.size === 0 ? `${prefix}:batch{${this.tag}}${instanceId}.${this.id}` : undefined;
    const testClockMs = testClock ? Math.floor(this.sentAtMs) : -1;
    return encodeBatch({ id: this.id, deadlineMs, testClockMs, marker, prefix }, this.calls, this.size);
  }

  accept(reply: unknown, round: RoundTrip): boolean {
    if (!Buffer.isBuffer(reply) || reply.length < HEAD_BYTES || reply.readDoubleLE(1) !== this.id) {
      throw new Error('a reply did not belong to its request');
    }
    const bytes = new DataView(reply.buffer, reply.byteOffset, reply.length);
    round.noteServerTime(bytes.getFloat64(9, true));
    const status = bytes.getUint8(0);
    // Late means not applied, as long as the marker of any earlier copy would still have been there.
    if (status === LATE && round.elapsedMs < MARKER_GRACE_MS && ++this.sendings < MAX_SENDINGS) return false;
    if (status !== APPLIED) {
      this.fail(new Error(status === LATE ? 'the call reached Redis too late' : 'the reply was lost'));
      return true;
    }
    let at = HEAD_BYTES;
    for (const { claims, done } of this.calls) {
      for (const claim of claims) {
        decodeAnswer(bytes, at, claim);
        at += ANSWER_BYTES;
      }
      done(undefined, this.sentAtMs);
    }
    return true;
  }

  fail(error: Error): void {
    for (const { done } of this.calls) done(error, this.sentAtMs);
  }
}
