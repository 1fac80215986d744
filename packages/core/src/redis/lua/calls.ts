// Runs a batch's calls on a copy of its keys' values: one MGET before, and one write after for each that changed.
import { SLIDING_LOG, type LoadedStep } from '../../algorithms/model';
import { BLOCK, chargeIfRoom, CONSUME, operate, takesReceipt } from '../../algorithms/operations';
import { CLAIM_BYTES, HEADER_BYTES, RECEIPT_BYTES, RUN_BYTES } from '../protocol';
import { emptyList, keys, type List } from './list';
import {
  packRecords,
  packState,
  readRecords,
  readSoleRecord,
  recordsChanged,
  SAME_EXPIRY,
  valueExpiresAtMs,
  writeValue,
} from './records';
import { answerWithNumbers, answerWithRecord, replyAt, rewindReply } from './reply';
import {
  keyCount,
  keyPlace,
  logPlace,
  readClaim,
  readPenaltyRule,
  readReceipt,
  request,
  ruleIsPlain,
  ruleVariant,
  runsEndAt,
} from './request';
import { closeLog, openLog } from './sorted-set-entries';
import { rule, state, step } from './step';

let values: List<string | false>;
/** For each value that has changed, when it should expire by the server's clock. */
let expiries: List<number | undefined>;
/** What turns the batch's times into the server's. */
let clockShiftMs = 0;
let claimBytes = 0;
/** Three items for each claim of a call that may yet be refused: its key's place, value and expiry before it. */
let undo: List<unknown> | undefined;

function loadClaim(callAt: number, index: number, operation: number, nowMs: number): LoadedStep {
  const claimAt = callAt + index * claimBytes;
  readClaim(claimAt);
  readPenaltyRule();
  if (claimBytes > CLAIM_BYTES) readReceipt(claimAt);
  else step.epoch = 0;
  readRecords(values.get(keyPlace), ruleVariant, operation === BLOCK || rule.lockout !== undefined, nowMs);
  if (rule.algorithm >= SLIDING_LOG) openLog(keys.get(logPlace));
  else state.entries = undefined;
  return step;
}

function saveClaim(_step: LoadedStep, answered: boolean, _operation: number, nowMs: number): void {
  if (recordsChanged()) {
    values.set(keyPlace, packRecords(ruleVariant, nowMs));
    expiries.set(keyPlace, valueExpiresAtMs + clockShiftMs);
    if (rule.algorithm >= SLIDING_LOG) closeLog(clockShiftMs);
  }
  if (answered) answerWithNumbers(nowMs);
}

/** Charges a claim that is of the usual kind and has room. False, with nothing changed, for any other. */
function chargeUsual(nowMs: number, epoch: number): boolean {
  const value = values.get(keyPlace);
  if (!ruleIsPlain || step.cost === 0 || !readSoleRecord(value, ruleVariant, nowMs)) return false;
  const expiredAtMs = state.expiresAtMs;
  if (!chargeIfRoom(step, nowMs, epoch)) return false;
  values.set(keyPlace, packState(ruleVariant));
  if (state.expiresAtMs !== expiredAtMs) expiries.set(keyPlace, state.expiresAtMs + clockShiftMs);
  else if (expiries.get(keyPlace) === undefined) expiries.set(keyPlace, SAME_EXPIRY);
  answerWithRecord(value);
  return true;
}

/** The same for all of a call's claims, or none. It spares `operate` its second reading of each. */
function chargeAllUsual(callAt: number, count: number, nowMs: number, epoch: number): boolean {
  const firstAnswerAt = replyAt;
  if (undo === undefined) undo = new LuaTable();
  let undoAt = 0;
  let charged = true;
  for (const claimAt of $range(callAt, callAt + (count - 1) * CLAIM_BYTES, CLAIM_BYTES)) {
    readClaim(claimAt);
    undoAt += 3;
    undo.set(undoAt - 2, keyPlace);
    undo.set(undoAt - 1, values.get(keyPlace));
    undo.set(undoAt, expiries.get(keyPlace));
    charged = chargeUsual(nowMs, epoch);
    if (!charged) break;
  }
  if (charged) return true;
  for (const at of $range(undoAt, 3, -3)) {
    const place = undo.get(at - 2) as number;
    values.set(place, undo.get(at - 1) as string | false);
    expiries.set(place, undo.get(at) as number | undefined);
  }
  rewindReply(firstAnswerAt);
  return false;
}

function consumeUsual(callAt: number, count: number, nowMs: number, epoch: number): boolean {
  if (count > 1) return chargeAllUsual(callAt, count, nowMs, epoch);
  readClaim(callAt);
  return chargeUsual(nowMs, epoch);
}

/** `firstEpoch` is the server's time in microseconds. A call takes longer than one, so no later batch repeats an epoch. */
export function runCalls(nowMs: number, shiftMs: number, firstEpoch: number): void {
  values = redis.call<List<string | false>>('MGET', ...unpack(keys, 1, keyCount));
  expiries = emptyList(keyCount);
  clockShiftMs = shiftMs;
  let epoch = firstEpoch;
  let at = HEADER_BYTES + 1;
  while (at < runsEndAt) {
    const [operation, count, calls] = string.byte(request, at, at + 2);
    claimBytes = takesReceipt(operation) ? CLAIM_BYTES + RECEIPT_BYTES : CLAIM_BYTES;
    const callBytes = count * claimBytes;
    for (const callAt of $range(at + RUN_BYTES, at + RUN_BYTES + (calls - 1) * callBytes, callBytes)) {
      if (operation !== CONSUME || !consumeUsual(callAt, count, nowMs, epoch))
        operate(operation, callAt, count, loadClaim, saveClaim, nowMs, epoch);
      epoch += 1;
    }
    at += RUN_BYTES + calls * callBytes;
  }
  for (const place of $range(1, keyCount)) {
    const expiresAtMs = expiries.get(place);
    if (expiresAtMs !== undefined) writeValue(keys.get(place), values.get(place) as string, expiresAtMs);
  }
}
