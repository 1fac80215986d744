// Node's side of the batch script. See `protocol.ts`.
import { createHash } from 'node:crypto';
import { SLIDING_LOG } from '../algorithms/model';
import { RECHARGE, REFUND } from '../algorithms/operations';
import type { Budget } from '../policy/compiled';
import type { Claim } from '../stores/claim';
import { escapeName } from '../stores/names';
import type { Done } from '../stores/types';
import { ANSWER_BYTES, APPLIED, HEAD_BYTES, LATE, MARKER_GRACE_MS, type WireRule } from './protocol';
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

interface Handle {
  readonly ruleJson: string;
  readonly keySuffix: string;
  readonly logSuffix: string | undefined;
}

function openBudget(budget: Budget): Handle {
  const variant = createHash('sha256').update(budget.variant).digest().readUIntBE(0, 6) + 1;
  const rule: WireRule = { ...budget.rule, variant };
  const keySuffix = `}:${escapeName(budget.policy.name)}`;
  // No escaped name holds a brace, so a log's key is nobody else's.
  const logSuffix = rule.algorithm >= SLIDING_LOG ? `${keySuffix}}${escapeName(budget.variant)}` : undefined;
  return (budget.sharedHandle = { ruleJson: JSON.stringify(rule), keySuffix, logSuffix });
}

/** All of one identity's keys share this tag, and so a Cluster slot. */
export const tagOf = ({ key }: Claim): string => `${key.kind}:${escapeName(key.id)}`;

interface Call {
  readonly operation: number;
  readonly claims: readonly Claim[];
  readonly done: Done;
}

export class Batch implements Request {
  readonly script = SCRIPT;
  size = 0;
  private readonly calls: Call[] = [];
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

  encode({ deadlineMs, mayRepeat }: Sending): (string | number)[] {
    const { prefix, instanceId, testClock } = this.context;
    this.sentAtMs = testClock ? testClock() : performance.now();
    // A probe writes a marker too, to learn whether the server takes writes.
    const marked = mayRepeat || this.size === 0;
    const command: (string | number)[] = ['', 0];
    if (marked) command.push(`${prefix}:batch{${this.tag}}${instanceId}.${this.id}`);
    const numbers = [
      this.id,
      Math.floor(deadlineMs),
      marked ? 1 : 0,
      testClock ? Math.floor(this.sentAtMs) : -1,
    ];
    const rules: string[] = [];
    for (const { operation, claims } of this.calls) {
      if (claims.length > 0) numbers.push(operation, claims.length);
      for (const claim of claims) {
        const { ruleJson, keySuffix, logSuffix } =
          (claim.budget.sharedHandle as Handle | undefined) ?? openBudget(claim.budget);
        const keyStart = `${prefix}:{${tagOf(claim)}`;
        command.push(keyStart + keySuffix);
        if (logSuffix !== undefined) command.push(keyStart + logSuffix);
        numbers.push(rules.indexOf(ruleJson) + 1 || rules.push(ruleJson), claim.cost);
        if (operation === REFUND || operation === RECHARGE)
          numbers.push(claim.epoch, claim.chargedAtMs, claim.chargedThrough);
      }
    }
    command[1] = command.length - 2;
    command.push(JSON.stringify(numbers), ...rules);
    return command;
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
        claim.verdict = bytes.getUint8(at);
        claim.remaining = wholeAt(bytes, at + 1);
        claim.retryAfterMs = wholeAt(bytes, at + 9);
        claim.resetMs = wholeAt(bytes, at + 17);
        claim.delayMs = wholeAt(bytes, at + 25);
        claim.epoch = bytes.getFloat64(at + 33, true);
        claim.chargedAtMs = bytes.getFloat64(at + 41, true);
        claim.chargedThrough = wholeAt(bytes, at + 49);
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

/** Lua can produce a negative zero, which JavaScript would show. */
const wholeAt = (bytes: DataView, at: number): number => bytes.getFloat64(at, true) + 0;
