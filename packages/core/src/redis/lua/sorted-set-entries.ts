// A log as a sorted set: the score is the millisecond, and the member is `<millisecond>:<cost>`.
import type { Entries } from '../../algorithms/model';
import { state } from './step';

const ENTRIES_PER_READ = 512;

let logKey = '';
let logEntries: Entries | undefined;

/** Anything garbled counts as no entry. */
function costIn(member: string): number {
  return tonumber(string.match(member, ':(%d+)$')) ?? 0;
}

function timeIn(member: string): number {
  return tonumber(string.match(member, '^%d+')) ?? 0;
}

function sortedSetEntries(): Entries {
  /** A key of the wrong type is removed and tried again, so that it fails nobody's call. */
  const run = (command: string, first: number, second: number | string): string[] => {
    const score = string.format('%d', first);
    const result = redis.pcall<string[]>(command, logKey, score, second);
    if (type(result) !== 'table' || result.err === undefined) return result;
    if (string.match(result.err, 'WRONGTYPE') !== undefined) redis.call('DEL', logKey);
    return redis.call<string[]>(command, logKey, score, second);
  };
  const change = (atMs: number, by: number): number => {
    const member = run('ZRANGEBYSCORE', atMs, atMs)[0];
    const before = member === undefined ? 0 : costIn(member);
    const after = Math.max(0, before + by);
    if (after > 0) run('ZADD', atMs, string.format('%d:%d', atMs, after));
    if (member !== undefined) redis.call('ZREM', logKey, member);
    return before - after;
  };
  const costThrough = (atMs: number): number => {
    let cost = 0;
    for (const member of run('ZRANGEBYSCORE', 0, atMs)) cost += costIn(member);
    return cost;
  };
  return {
    add: (atMs, cost) => {
      change(atMs, cost);
    },
    append: (atMs, cost) => {
      run('ZADD', atMs, string.format('%d:%d', atMs, cost));
    },
    take: (atMs, cost) => change(atMs, -cost),
    costThrough: (atMs) => costThrough(atMs),
    dropThrough: (atMs) => {
      const dropped = costThrough(atMs);
      run('ZREMRANGEBYSCORE', 0, atMs);
      return dropped;
    },
    timeReaching: (cost) => {
      let sum = 0;
      let from = 0;
      while (true) {
        const members = run('ZRANGE', from, from + Math.min(cost - sum, ENTRIES_PER_READ) - 1);
        if (members.length === 0) return undefined;
        for (const member of members) {
          sum += costIn(member);
          if (sum >= cost) return timeIn(member);
        }
        from += members.length;
      }
    },
    newestMs: () => {
      const member = run('ZRANGE', -1, -1)[0];
      return member === undefined ? undefined : timeIn(member);
    },
    clear: () => {
      redis.call('UNLINK', logKey);
    },
  };
}

/** Gives the state the log that is kept under `key`. */
export function openLog(key: string): void {
  logKey = key;
  if (logEntries === undefined) logEntries = sortedSetEntries();
  state.entries = logEntries;
}

/** Makes a changed log expire with its state. `shiftMs` turns our times into the server's. */
export function closeLog(shiftMs: number): void {
  if (state.changed && state.spent > 0)
    redis.call('PEXPIREAT', logKey, string.format('%d', state.expiresAtMs + shiftMs));
}
