// A log as a sorted set: the score is the millisecond, and the member is `<millisecond>:<cost>`.
import type { Entries } from '../../algorithms/model';

const ENTRIES_PER_READ = 512;

/** Anything garbled counts as no entry. */
const costIn = (member: string): number => tonumber(string.match(member, ':(%d+)$')) ?? 0;
const timeIn = (member: string): number => tonumber(string.match(member, '^%d+')) ?? 0;

/** A key of the wrong type is removed and reads as empty, so that it fails nobody's call. */
function readRange(key: string, from: number, to: number, byScore: boolean): string[] {
  const members = redis.pcall<string[]>(byScore ? 'ZRANGEBYSCORE' : 'ZRANGE', key, from, to);
  if (members.err === undefined) return members;
  redis.call('DEL', key);
  return [];
}

export function sortedSetEntries(key: string): Entries {
  const change = (atMs: number, by: number): number => {
    const member = readRange(key, atMs, atMs, true)[0];
    const before = member === undefined ? 0 : costIn(member);
    const after = Math.max(0, before + by);
    if (after > 0) redis.call('ZADD', key, atMs, string.format('%d:%d', atMs, after));
    if (member !== undefined) redis.call('ZREM', key, member);
    return before - after;
  };
  return {
    add: (atMs, cost) => {
      change(atMs, cost);
    },
    take: (atMs, cost) => change(atMs, -cost),
    dropThrough: (atMs) => {
      let dropped = 0;
      for (const member of readRange(key, 0, atMs, true)) dropped += costIn(member);
      redis.call('ZREMRANGEBYSCORE', key, 0, atMs);
      return dropped;
    },
    timeReaching: (cost) => {
      let sum = 0;
      let from = 0;
      while (true) {
        const members = readRange(key, from, from + Math.min(cost - sum, ENTRIES_PER_READ) - 1, false);
        if (members.length === 0) return undefined;
        for (const member of members) {
          sum += costIn(member);
          if (sum >= cost) return timeIn(member);
        }
        from += members.length;
      }
    },
    newestMs: () => {
      const member = readRange(key, -1, -1, false)[0];
      return member === undefined ? undefined : timeIn(member);
    },
    clear: () => {
      redis.call('UNLINK', key);
    },
  };
}
