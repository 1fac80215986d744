// One decision for callers in other languages, as `weirgate export redis` prints it.
//
// KEYS: the client's key, and a second key for a sliding log's entries (on Cluster, with the same hash tag).
// ARGV: a `Rule` as JSON, and the cost, a whole number (default 1).
// Reply: allowed (1 or 0), remaining, retryAfterMs (-1 if the cost can never fit), resetMs, delayMs.
import { ALLOWED, SLIDING_LOG, TOO_COSTLY, type Rule } from '../../algorithms/model';
import { CONSUME, operateOnLoaded } from '../../algorithms/operations';
import { readMicros } from './clock';
import { packRecords, readRecords, recordsChanged, valueExpiresAtMs, writeValue } from './records';
import { closeLog, openLog } from './sorted-set-entries';
import { step } from './step';

function decide(): number[] | { err: string } {
  step.rule = cjson.decode<Rule>(ARGV[0]);
  const cost = tonumber(string.match(ARGV[1] ?? '1', '^%d+$'));
  if (cost === undefined) return { err: 'ERR the cost must be a whole number, 0 or more' };
  const logged = step.rule.algorithm >= SLIDING_LOG;
  if (logged && KEYS[1] === undefined) return { err: 'ERR a sliding log needs a second key' };
  const micros = readMicros();
  const nowMs = Math.floor(micros / 1000);
  step.cost = cost;
  readRecords(
    redis.call<string | false>('GET', KEYS[0]),
    step.rule.algorithm,
    step.rule.lockout !== undefined,
    nowMs,
  );
  if (logged) openLog(KEYS[1]);
  operateOnLoaded(CONSUME, step, nowMs, micros);
  if (logged) closeLog(0);
  if (recordsChanged()) {
    const value = packRecords(step.rule.algorithm, nowMs);
    writeValue(KEYS[0], value, valueExpiresAtMs);
  }
  if (step.verdict === ALLOWED) return [1, step.remaining, 0, step.resetMs, step.delayMs];
  return [0, step.remaining, step.verdict === TOO_COSTLY ? -1 : step.retryAfterMs, step.resetMs, 0];
}

export const reply = decide();
