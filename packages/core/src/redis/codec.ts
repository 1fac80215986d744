// Node's side of `protocol.ts`, and the names of the keys.
import { createHash } from 'node:crypto';
import { ALLOWED, SLIDING_LOG } from '../algorithms/model';
import { takesReceipt } from '../algorithms/operations';
import type { Budget } from '../policy/compiled';
import type { Claim } from '../stores/claim';
import { escapeName } from '../stores/names';
import {
  CHARGED_AT,
  CHARGED_NOW,
  CLAIM_BYTES,
  CODES,
  HEADER_BYTES,
  RECEIPT_BYTES,
  RUN_BYTES,
} from './protocol';

export interface Call {
  readonly operation: number;
  readonly claims: readonly Claim[];
}

interface Header {
  readonly id: number;
  readonly deadlineMs: number;
  readonly testClockMs: number;
  readonly marker: string | undefined;
  readonly prefix: string;
}

interface Handle {
  readonly rule: Buffer;
  readonly keySuffix: string;
  readonly logSuffix: string | undefined;
}

const LAST_CLAIM_OFFSET = 6;

function openBudget(budget: Budget): Handle {
  const { algorithm, limit, windowMs, capacity, maxWaitMs, shadow, lockout } = budget.rule;
  const variant = createHash('sha256').update(budget.variant).digest().readUIntBE(0, 6) + 1;
  const { baseMs = 0, maxMs = 0, forgiveAfterMs = 0 } = lockout ?? {};
  const numbers = [
    variant,
    algorithm,
    limit,
    windowMs,
    capacity,
    maxWaitMs,
    +shadow,
    baseMs,
    maxMs,
    forgiveAfterMs,
  ];
  const rule = Buffer.alloc(numbers.length * 8);
  numbers.forEach((number, index) => rule.writeDoubleLE(number, index * 8));
  const keySuffix = `}:${escapeName(budget.policy.name)}`;
  // No escaped name holds a brace, so a log's key is nobody else's.
  const logSuffix = algorithm >= SLIDING_LOG ? `${keySuffix}}${escapeName(budget.variant)}` : undefined;
  return (budget.sharedHandle = { rule, keySuffix, logSuffix });
}

/** All of one identity's keys share this tag, and so a Cluster slot. */
export const tagOf = ({ key }: Claim): string => `${key.kind}:${escapeName(key.id)}`;

/** The arguments of an EVALSHA, with the first left for the script. */
export function encodeBatch(
  header: Header,
  calls: readonly Call[],
  claimCount: number,
): (string | number | Buffer)[] {
  const request = Buffer.allocUnsafe(HEADER_BYTES + claimCount * (RUN_BYTES + CLAIM_BYTES + RECEIPT_BYTES));
  const bytes = new DataView(request.buffer, request.byteOffset, request.length);
  bytes.setFloat64(0, header.id, true);
  bytes.setFloat64(8, Math.floor(header.deadlineMs), true);
  bytes.setFloat64(16, header.testClockMs, true);
  bytes.setUint8(24, header.marker === undefined ? 0 : 1);

  const keys = header.marker === undefined ? [] : [header.marker];
  const rules: Buffer[] = [];
  /** Where each key's latest claim starts. */
  const latest = new Map<string, number>();
  let at = HEADER_BYTES;
  let runAt = 0;
  for (const { operation, claims } of calls) {
    if (claims.length === 0) continue;
    if (runAt > 0 && request[runAt] === operation && request[runAt + 1] === claims.length) {
      request[runAt + 2]++;
    } else {
      request.set([operation, claims.length, 1], (runAt = at));
      at += RUN_BYTES;
    }
    for (const claim of claims) {
      const { rule, keySuffix, logSuffix } =
        (claim.budget.sharedHandle as Handle | undefined) ?? openBudget(claim.budget);
      const keyStart = `${header.prefix}:{${tagOf(claim)}`;
      const key = keyStart + keySuffix;
      const earlier = latest.get(key);
      latest.set(key, at);
      if (earlier !== undefined) bytes.setUint8(earlier + LAST_CLAIM_OFFSET, 0);
      const keyPlace = earlier === undefined ? keys.push(key) : bytes.getUint16(earlier, true);
      bytes.setUint16(at, keyPlace, true);
      bytes.setUint16(at + 2, logSuffix === undefined ? 0 : keys.push(keyStart + logSuffix), true);
      bytes.setUint16(at + 4, (rules.indexOf(rule) + 1 || rules.push(rule)) + 1, true);
      bytes.setUint8(at + LAST_CLAIM_OFFSET, 1);
      bytes.setFloat64(at + 7, claim.cost, true);
      at += CLAIM_BYTES;
      if (!takesReceipt(operation)) continue;
      bytes.setFloat64(at, claim.epoch, true);
      bytes.setFloat64(at + 8, claim.chargedAtMs, true);
      bytes.setFloat64(at + 16, claim.chargedThrough, true);
      at += RECEIPT_BYTES;
    }
  }
  return ['', keys.length, ...keys, request.subarray(0, at), ...rules];
}

/** Reads the answer at `at` into the claim, and returns where the next one starts. */
export function decodeAnswer(reply: readonly number[], at: number, batchMs: number, claim: Claim): number {
  const code = reply[at] % CODES;
  claim.remaining = (reply[at] - code) / CODES;
  claim.resetMs = reply[at + 1];
  if (code < CHARGED_NOW) {
    claim.verdict = code;
    claim.retryAfterMs = reply[at + 2];
    claim.delayMs = reply[at + 3];
    claim.epoch = 0;
    return at + 4;
  }
  claim.verdict = ALLOWED;
  claim.retryAfterMs = 0;
  claim.epoch = reply[at + 2];
  claim.chargedThrough = reply[at + 3];
  claim.chargedAtMs = code === CHARGED_AT ? reply[at + 4] : batchMs;
  claim.delayMs = code === CHARGED_AT ? reply[at + 5] : 0;
  return at + (code === CHARGED_AT ? 6 : 4);
}
