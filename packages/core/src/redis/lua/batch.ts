// The script behind `redisStore`: one TIME, one MGET, and one write for each key that changed. See `../protocol.ts`.
import { SLIDING_LOG, type LoadedStep } from '../../algorithms/model';
import { BLOCK, operate, RECHARGE, REFUND } from '../../algorithms/operations';
import {
  ANSWER_LAYOUT,
  APPLIED,
  HEAD_LAYOUT,
  HEADER_NUMBERS,
  LATE,
  MARKER_GRACE_MS,
  REPEATED,
  type WireRule,
} from '../protocol';
import { blankStep, loadStep, readRecords, writeRecords, type StoredRecord } from './records';

/** Under a test clock keys must outlast the test, however slowly that clock moves. */
const TEST_CLOCK_MARGIN_MS = 600_000;

/** Writing the marker first also fails the whole batch, before any charge, on a full server or a replica. */
function admitBatch(deadlineMs: number, marked: boolean, serverMs: number): number {
  if (deadlineMs > 0 && serverMs >= deadlineMs)
    return marked && redis.call('EXISTS', KEYS[0]) === 1 ? REPEATED : LATE;
  if (!marked) return APPLIED;
  const lapsesAtMs = Math.max(deadlineMs, serverMs) + MARKER_GRACE_MS;
  return redis.call('SET', KEYS[0], '1', 'NX', 'PXAT', lapsesAtMs) === false ? REPEATED : APPLIED;
}

export function main(): string {
  const numbers = cjson.decode<number[]>(ARGV[0]);
  const time = redis.call<string[]>('TIME');
  const micros = tonumber(time[0])! * 1_000_000 + tonumber(time[1])!;
  const serverMs = Math.floor(micros / 1000);
  const status = admitBatch(numbers[1], numbers[2] === 1, serverMs);
  const reply = [struct.pack(HEAD_LAYOUT, status, numbers[0], micros / 1000)];
  const length = numbers.length;
  if (status !== APPLIED || length === HEADER_NUMBERS) return reply[0];

  const nowMs = numbers[3] < 0 ? serverMs : numbers[3];
  const values = redis.call<(string | false)[]>('MGET', ...KEYS);
  const rules = new LuaTable<number, WireRule | undefined>();
  const records = new LuaTable<string, StoredRecord>();
  let steps: LoadedStep[] = [];
  let keyAt = numbers[2];
  let at = HEADER_NUMBERS;
  let answers = 1;
  while (at < length) {
    const operation = numbers[at];
    const count = numbers[at + 1];
    at += 2;
    if (steps.length > count) steps = [];
    for (const index of $range(1, count)) {
      let rule = rules.get(numbers[at]);
      if (rule === undefined) {
        rule = cjson.decode<WireRule>(ARGV[numbers[at]]);
        rules.set(numbers[at], rule);
      }
      let step = steps[index - 1];
      if (step === undefined) step = steps[index - 1] = blankStep(rule);
      step.rule = rule;
      step.cost = numbers[at + 1];
      step.epoch = 0;
      at += 2;
      if (operation === REFUND || operation === RECHARGE) {
        step.epoch = numbers[at];
        step.chargedAtMs = numbers[at + 1];
        step.chargedThrough = numbers[at + 2];
        at += 3;
      }
      const key = KEYS[keyAt];
      const first = records.get(key) ?? readRecords(values[keyAt], nowMs);
      const entriesKey = rule.algorithm >= SLIDING_LOG ? KEYS[keyAt + 1] : undefined;
      keyAt += entriesKey === undefined ? 1 : 2;
      records.set(
        key,
        loadStep(step, first, rule.variant, operation === BLOCK || rule.lockout !== undefined, entriesKey),
      );
    }
    // A call takes more than a microsecond, so no later batch repeats this epoch.
    operate(operation, steps, nowMs, micros + answers);
    for (const index of $range(1, count)) {
      const step = steps[index - 1];
      reply[answers] = struct.pack(
        ANSWER_LAYOUT,
        step.verdict,
        step.remaining,
        step.retryAfterMs,
        step.resetMs,
        step.delayMs,
        step.epoch,
        step.chargedAtMs,
        step.chargedThrough,
      );
      answers += 1;
    }
  }
  const shiftMs = numbers[3] < 0 ? 0 : serverMs - nowMs + TEST_CLOCK_MARGIN_MS;
  for (const [key, first] of records) writeRecords(key, first, nowMs, shiftMs);
  return table.concat(reply);
}
