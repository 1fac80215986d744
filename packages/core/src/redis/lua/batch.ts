// The script behind `redisStore`: one TIME, one MGET, and one write for each key that changed. See `../protocol.ts`.
import { SLIDING_LOG, type LoadedStep } from '../../algorithms/model';
import { BLOCK, operate, takesReceipt } from '../../algorithms/operations';
import {
  APPLIED,
  CHARGED_AT,
  CHARGED_NOW,
  CLAIM_BYTES,
  CLAIM_LAYOUT,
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
  RUN_BYTES,
} from '../protocol';
import { readMicros } from './clock';
import { packRecords, readRecords, recordsChanged, unpackAt, valueExpiresAtMs, writeValue } from './records';
import { closeLog, openLog } from './sorted-set-entries';
import { rule, state, step } from './step';

/** Under a test clock keys must outlast the test, however slowly that clock moves. */
const TEST_CLOCK_MARGIN_MS = 600_000;

/** Lua's lists count from 1, and these are indexed that way. */
type List<Item> = LuaTable<number, Item>;

const keys = KEYS as unknown as List<string>;
const request = ARGV[0];
const [batchId, deadlineMs, testClockMs, marked] = unpackAt(HEADER_LAYOUT, request, 1);
const micros = readMicros();
const serverMs = Math.floor(micros / 1000);
const batchMs = testClockMs < 0 ? serverMs : testClockMs;
const clockShiftMs = testClockMs < 0 ? 0 : serverMs - batchMs + TEST_CLOCK_MARGIN_MS;

let values: List<string | false>;
/** The expiry of each value that has changed and is not written yet, by its place. */
const unwritten = new LuaTable<number, number | undefined>();
const rules = new LuaTable<number, number[] | undefined>();
/** Made at about its full size, since growing a table rehashes it. Redis reads it up to the first empty place. */
export const reply = [...unpack([], 1, HEAD_NUMBERS + KEYS.length * 4)] as unknown as List<number>;
let replyAt = HEAD_NUMBERS + 1;

let claimBytes = 0;
let rulePlace = 0;
let ruleVariant = 0;
let keyPlace = 0;
let lastOnKey = 0;

/** Writing the marker first also fails the whole batch, before any charge, on a full server or a replica. */
function admitBatch(): number {
  if (deadlineMs > 0 && serverMs >= deadlineMs)
    return marked === 1 && redis.call('EXISTS', KEYS[0]) === 1 ? REPEATED : LATE;
  if (marked === 0) return APPLIED;
  const lapsesAtMs = string.format('%d', Math.max(deadlineMs, serverMs) + MARKER_GRACE_MS);
  return redis.call('SET', KEYS[0], '1', 'NX', 'PXAT', lapsesAtMs) === false ? REPEATED : APPLIED;
}

function loadRule(place: number): void {
  let fields = rules.get(place);
  if (fields === undefined) {
    fields = [...unpackAt(RULE_LAYOUT, ARGV[place - 1], 1)];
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
  const [ownKey, ownLog, ownRule, last, cost] = unpackAt(CLAIM_LAYOUT, request, claimAt);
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
  readRecords(values.get(keyPlace), ruleVariant, operation === BLOCK || rule.lockout !== undefined, batchMs);
  if (rule.algorithm >= SLIDING_LOG) openLog(keys.get(ownLog));
  else state.entries = undefined;
  return step;
}

function writeAnswer(): void {
  const next = replyAt;
  replyAt += 4;
  const usual = step.chargedAtMs === batchMs && step.delayMs === 0;
  reply.set(
    next,
    step.remaining * CODES + (step.epoch === 0 ? step.verdict : usual ? CHARGED_NOW : CHARGED_AT),
  );
  reply.set(next + 1, step.resetMs);
  if (step.epoch === 0) {
    reply.set(next + 2, step.retryAfterMs);
    reply.set(next + 3, step.delayMs);
    return;
  }
  reply.set(next + 2, step.epoch);
  reply.set(next + 3, step.chargedThrough);
  if (usual) return;
  reply.set(next + 4, step.chargedAtMs);
  reply.set(next + 5, step.delayMs);
  replyAt += 2;
}

function saveClaim(_step: LoadedStep, answered: boolean): void {
  let expiresAtMs = unwritten.get(keyPlace);
  if (recordsChanged()) {
    const packed = packRecords(ruleVariant, batchMs);
    values.set(keyPlace, packed);
    expiresAtMs = valueExpiresAtMs + clockShiftMs;
    if (lastOnKey === 0 || !answered) unwritten.set(keyPlace, expiresAtMs);
    if (rule.algorithm >= SLIDING_LOG) closeLog(clockShiftMs);
  }
  if (!answered) return;
  if (lastOnKey === 1 && expiresAtMs !== undefined)
    writeValue(keys.get(keyPlace), values.get(keyPlace) as string, expiresAtMs);
  writeAnswer();
}

function runCalls(): void {
  values = redis.call<List<string | false>>('MGET', ...KEYS);
  let at = HEADER_BYTES + 1;
  // A call takes more than a microsecond, so no later batch repeats one of these.
  let nextEpoch = micros;
  while (at < request.length) {
    const [operation, count, calls] = string.byte(request, at, at + 2);
    claimBytes = takesReceipt(operation) ? CLAIM_BYTES + RECEIPT_BYTES : CLAIM_BYTES;
    const callBytes = count * claimBytes;
    for (const steps of $range(at + RUN_BYTES, at + RUN_BYTES + (calls - 1) * callBytes, callBytes)) {
      operate(operation, steps, count, loadClaim, saveClaim, batchMs, nextEpoch);
      nextEpoch += 1;
    }
    at += RUN_BYTES + calls * callBytes;
  }
}

const status = admitBatch();
reply.set(1, status);
reply.set(2, batchId);
reply.set(3, micros);
if (status === APPLIED && request.length > HEADER_BYTES) runCalls();
