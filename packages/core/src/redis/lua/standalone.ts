// One decision for callers in other languages, as `weirgate export redis` prints it.
//
// KEYS: the client's key, and a second key for a sliding log's entries (on Cluster, with the same hash tag).
// ARGV: a `Rule` as JSON, and the cost, a whole number (default 1).
// Reply: allowed (1 or 0), remaining, retryAfterMs (-1 if the cost can never fit), resetMs, delayMs.
import { ALLOWED, SLIDING_LOG, TOO_COSTLY, type Rule } from '../../algorithms/model';
import { CONSUME, operate } from '../../algorithms/operations';
import { blankStep, loadStep, readRecords, writeRecords } from './records';

export function main(): number[] | { err: string } {
  const rule = cjson.decode<Rule>(ARGV[0]);
  const cost = tonumber(string.match(ARGV[1] ?? '1', '^%d+$'));
  if (cost === undefined) return { err: 'ERR the cost must be a whole number, 0 or more' };
  const logged = rule.algorithm >= SLIDING_LOG;
  if (logged && KEYS[1] === undefined) return { err: 'ERR a sliding log needs a second key' };
  const time = redis.call<string[]>('TIME');
  const micros = tonumber(time[0])! * 1_000_000 + tonumber(time[1])!;
  const nowMs = Math.floor(micros / 1000);
  const step = blankStep(rule);
  step.cost = cost;
  const stored = readRecords(redis.call<string | false>('GET', KEYS[0]), nowMs);
  const records = loadStep(
    step,
    stored,
    rule.algorithm,
    rule.lockout !== undefined,
    logged ? KEYS[1] : undefined,
  );
  operate(CONSUME, [step], nowMs, micros);
  writeRecords(KEYS[0], records, nowMs, 0);
  if (step.verdict === ALLOWED) return [1, step.remaining, 0, step.resetMs, step.delayMs];
  return [0, step.remaining, step.verdict === TOO_COSTLY ? -1 : step.retryAfterMs, step.resetMs, 0];
}
