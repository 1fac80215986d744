// Writes a batch's request, and names its keys. See `protocol.ts`.
import { createHash } from 'node:crypto';
import { SLIDING_LOG } from '../algorithms/model';
import { takesReceipt } from '../algorithms/operations';
import type { Budget } from '../policy/compiled';
import type { Claim } from '../stores/claim';
import { escapeName } from '../stores/names';
import { CLAIM_BYTES, HEADER_BYTES, RECEIPT_BYTES, RULE_BYTES } from './protocol';
import type { Bytes, ScriptInput } from './script';

export interface Call {
  readonly operation: number;
  readonly claims: readonly Claim[];
}

interface Header {
  readonly id: number;
  readonly deadlineMs: number;
  readonly testClockMs: number;
  readonly marker: Bytes | undefined;
  readonly prefix: Bytes;
}

interface Handle {
  readonly rule: Buffer;
  readonly keySuffix: string;
  readonly logSuffix: string | undefined;
}

/** Where each request is written before it is copied out. A batch's 191 claims at most fill a third of it. */
const draft = Buffer.alloc(1 << 16);
const bytes = new DataView(draft.buffer);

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

export function encodeBatch(header: Header, calls: readonly Call[], claimCount: number): ScriptInput {
  const keys: Bytes[] = [];
  const rules: Uint8Array[] = [];
  const places = claimCount > 1 ? new Map<string, number>() : undefined;
  let at = HEADER_BYTES;
  let runAt = 0;
  for (const { operation, claims } of calls) {
    if (claims.length === 0) continue;
    if (runAt > 0 && draft[runAt] === operation && draft[runAt + 1] === claims.length) {
      draft[runAt + 2]++;
    } else {
      runAt = at;
      draft[at++] = operation;
      draft[at++] = claims.length;
      draft[at++] = 1;
    }
    for (const claim of claims) {
      const { rule, keySuffix, logSuffix } =
        (claim.budget.sharedHandle as Handle | undefined) ?? openBudget(claim.budget);
      const keyStart = `${header.prefix}:{${tagOf(claim)}`;
      const key = keyStart + keySuffix;
      const keyPlace = places?.get(key) ?? keys.push(key);
      places?.set(key, keyPlace);
      const ruleNumber = rules.indexOf(rule) + 1 || rules.push(rule);
      bytes.setUint16(at, keyPlace, true);
      bytes.setUint16(at + 2, logSuffix === undefined ? 0 : keys.push(keyStart + logSuffix), true);
      bytes.setUint16(at + 4, (ruleNumber - 1) * RULE_BYTES + 1, true);
      bytes.setFloat64(at + 6, claim.cost, true);
      at += CLAIM_BYTES;
      if (!takesReceipt(operation)) continue;
      bytes.setFloat64(at, claim.epoch, true);
      bytes.setFloat64(at + 8, claim.chargedAtMs, true);
      bytes.setFloat64(at + 16, claim.chargedThrough, true);
      at += RECEIPT_BYTES;
    }
  }
  bytes.setFloat64(0, header.id, true);
  bytes.setFloat64(8, Math.floor(header.deadlineMs), true);
  bytes.setFloat64(16, header.testClockMs, true);
  bytes.setUint16(24, keys.length, true);
  bytes.setUint16(26, at, true);
  for (const rule of rules) {
    draft.set(rule, at);
    at += RULE_BYTES;
  }
  if (header.marker !== undefined) keys.push(header.marker);
  return { keys, values: [draft.toString('latin1', 0, at)] };
}
