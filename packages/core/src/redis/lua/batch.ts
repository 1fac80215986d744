// The script behind `redisStore`: one TIME, one MGET, and one write for each key that changed. See `../protocol.ts`.
import { SLIDING_LOG, type LoadedStep } from '../../algorithms/model';
import { BLOCK, operate, takesReceipt } from '../../algorithms/operations';
import {
  APPLIED,
  CHARGED_AT,
  CHARGED_NOW,
  CLAIM_BYTES,
  CLAIM_LAYOUT,
  CLAIM_OFFSET,
  CODES,
  HEAD_NUMBERS,
  HEADER_BYTES,
  HEADER_LAYOUT,
  LATE,
  MARKER_GRACE_MS,
  RECEIPT_BYTES,
  RECEIPT_LAYOUT,
  REPEATED,
  RULE_LAYOUT,
} from '../protocol';
import { readMicros } from './clock';
import { packRecords, readRecords, recordsChanged, unpackAt, valueExpiresAtMs, writeValue } from './records';
import { closeLog, openLog } from './sorted-set-entries';
import { rule, state, step } from './step';

/** Under a test clock keys must outlast the test, however slowly that clock moves. */
const TEST_CLOCK_MARGIN_MS = 600_000;

const keys = KEYS;
const request = ARGV[0];
const [batchId, deadlineMs, testClockMs, marked] = unpackAt(HEADER_LAYOUT, request, 1);
const micros = readMicros();
const serverMs = Math.floor(micros / 1000);
const batchMs = testClockMs < 0 ? serverMs : testClockMs;
const clockShiftMs = testClockMs < 0 ? 0 : serverMs - batchMs + TEST_CLOCK_MARGIN_MS;

let values: (string | false)[];
/** The expiry of each value that has changed and is not written yet, by its place. */
const unwritten = new LuaTable<number, number | undefined>();
const rules = new LuaTable<number, number[] | undefined>();
/** With room for one answer, so that a batch of one never grows it. */
export const reply = [0, batchId, micros, 0, 0, 0, 0];
let replyLength = HEAD_NUMBERS;

let claimBytes = 0;
let rulePlace = 0;
let ruleVariant = 0;
let keyPlace = 0;
let lastOnKey = 0;

/** Writing the marker first also fails the whole batch, before any charge, on a full server or a replica. */
function admitBatch(): number {
  if (deadlineMs > 0 && serverMs >= deadlineMs)
    return marked === 1 && redis.call('EXISTS', keys[0]) === 1 ? REPEATED : LATE;
  if (marked === 0) return APPLIED;
  const lapsesAtMs = string.format('%d', Math.max(deadlineMs, serverMs) + MARKER_GRACE_MS);
  return redis.call('SET', keys[0], '1', 'NX', 'PXAT', lapsesAtMs) === false ? REPEATED : APPLIED;
}

function loadRule(place: number): void {
  let fields = rules.get(place);
  if (fields === undefined) {
    fields = [...unpackAt(RULE_LAYOUT, ARGV[place], 1)];
    rules.set(place, fields);
  }
  rulePlace = place;
  ruleVariant = fields[0];
  rule.algorithm = fields[1];
  rule.limit = fields[2];
  rule.windowMs = fields[3];
  rule.capacity = fields[4];
  rule.maxWaitMs = fields[5];
  rule.shadow = fields[6] === 1;
  rule.lockout =
    fields[7] > 0 ? { baseMs: fields[7], maxMs: fields[8], forgiveAfterMs: fields[9] } : undefined;
}

function loadClaim(callAt: number, index: number, operation: number): LoadedStep {
  const claimAt = callAt + index * claimBytes;
  const [ownKey, ownLog, ownRule, last, cost] = unpackAt(CLAIM_LAYOUT, request, claimAt + CLAIM_OFFSET);
  if (ownRule !== rulePlace) loadRule(ownRule);
  keyPlace = ownKey;
  lastOnKey = last;
  step.cost = cost;
  step.epoch = 0;
  if (claimBytes > CLAIM_BYTES) {
    const [receiptEpoch, chargedAtMs, chargedThrough] = unpackAt(
      RECEIPT_LAYOUT,
      request,
      claimAt + CLAIM_BYTES,
    );
    step.epoch = receiptEpoch;
    step.chargedAtMs = chargedAtMs;
    step.chargedThrough = chargedThrough;
  }
  readRecords(values[keyPlace], ruleVariant, operation === BLOCK || rule.lockout !== undefined, batchMs);
  if (rule.algorithm >= SLIDING_LOG) openLog(keys[ownLog]);
  else state.entries = undefined;
  return step;
}

function writeAnswer(): void {
  const next = replyLength;
  replyLength += 4;
  const usual = step.chargedAtMs === batchMs && step.delayMs === 0;
  reply[next] = step.remaining * CODES + (step.epoch === 0 ? step.verdict : usual ? CHARGED_NOW : CHARGED_AT);
  reply[next + 1] = step.resetMs;
  if (step.epoch === 0) {
    reply[next + 2] = step.retryAfterMs;
    reply[next + 3] = step.delayMs;
    return;
  }
  reply[next + 2] = step.epoch;
  reply[next + 3] = step.chargedThrough;
  if (usual) return;
  reply[next + 4] = step.chargedAtMs;
  reply[next + 5] = step.delayMs;
  replyLength += 2;
}

function saveClaim(_step: LoadedStep, answered: boolean): void {
  let expiresAtMs = unwritten.get(keyPlace);
  if (recordsChanged()) {
    values[keyPlace] = packRecords(ruleVariant, batchMs);
    expiresAtMs = valueExpiresAtMs + clockShiftMs;
    if (lastOnKey === 0 || !answered) unwritten.set(keyPlace, expiresAtMs);
    if (rule.algorithm >= SLIDING_LOG) closeLog(clockShiftMs);
  }
  if (!answered) return;
  if (lastOnKey === 1 && expiresAtMs !== undefined)
    writeValue(keys[keyPlace], values[keyPlace] as string, expiresAtMs);
  writeAnswer();
}

function runCalls(): void {
  const byte = string.byte;
  values = redis.call<(string | false)[]>('MGET', ...keys);
  let at = HEADER_BYTES + 1;
  let claimsDone = 0;
  while (at < request.length) {
    const [operation, count] = byte(request, at, at + 1);
    claimBytes = takesReceipt(operation) ? CLAIM_BYTES + RECEIPT_BYTES : CLAIM_BYTES;
    // A claim takes more than a microsecond, so no later batch repeats this epoch.
    operate(operation, at, count, loadClaim, saveClaim, batchMs, micros + claimsDone);
    at += count * claimBytes;
    claimsDone += count;
  }
}

reply[0] = admitBatch();
if (reply[0] === APPLIED && request.length > HEADER_BYTES) runCalls();
