// The fleet's bookkeeping, off the request path: who runs which policies, and the notes that instances share.
import { createHash } from 'node:crypto';
import { escapeName } from '../stores/names';
import type { Notes, SharedStore } from '../stores/types';
import { defineScript, toBytes, type Bytes, type Request, type Script } from './script';

/** An instance is counted for this long after it last spoke. */
const INSTANCE_TTL_MS = 3000;

/** Notes are a hash whose values are `<expiry>:<text>`. A key of the wrong type is removed. */
const NOTES = `local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local function ensure(measure, key)
  if type(redis.pcall(measure, key)) == 'table' then redis.call('DEL', key) end
end
local function put(field, text, ttl)
  if ttl == 0 then return redis.call('HDEL', KEYS[1], field) end
  redis.call('HSET', KEYS[1], field, string.format('%.0f:', now + ttl) .. text)
  if redis.call('PTTL', KEYS[1]) < ttl then redis.call('PEXPIRE', KEYS[1], ttl) end
end
local function read()
  local fields, live = redis.call('HGETALL', KEYS[1]), {}
  for at = 1, #fields, 2 do
    local expiry, text = string.match(fields[at + 1], '^(%d+):(.*)$')
    if expiry and tonumber(expiry) > now then
      live[#live + 1] = fields[at]
      live[#live + 1] = text
    else
      redis.call('HDEL', KEYS[1], fields[at])
    end
  end
  return live
end
ensure('HLEN', KEYS[1])`;

/** ARGV: field, text, time to live. */
const PUT_NOTE = defineScript(`${NOTES}
put(ARGV[1], ARGV[2], tonumber(ARGV[3]))
return {}`);

const READ_NOTES = defineScript(`${NOTES}
return read()`);

/**
 * Instances with the same policy names are a team: a sorted set, scored by when each lapses. Each team keeps a note
 * of its size and policies, so a beat's work does not grow with the fleet. ARGV: instance, time to live, team, policies.
 */
const COUNT_INSTANCES = defineScript(`${NOTES}
ensure('ZCARD', KEYS[2])
redis.call('ZADD', KEYS[2], now + ARGV[2], ARGV[1])
redis.call('PEXPIRE', KEYS[2], ${INSTANCE_TTL_MS})
redis.call('ZREMRANGEBYSCORE', KEYS[2], 0, now)
put(ARGV[3], redis.call('ZCARD', KEYS[2]) .. ' ' .. ARGV[4], ${INSTANCE_TTL_MS})
return read()`);

const digest = (text: string) => createHash('sha256').update(text).digest('base64url').slice(0, 8);

function teamOf(policies: readonly string[]) {
  const digests = policies.map(digest);
  const roster = [...digests].sort().join(' ');
  return { policies, digests, roster, name: digest(roster) };
}
type Team = ReturnType<typeof teamOf>;

function countByPolicy({ policies, digests }: Team, teamNotes: Iterable<string>): Map<string, number> {
  const counts = new Map<string, number>();
  for (const note of teamNotes) {
    const [size, ...roster] = note.split(' ');
    if (!/^\d{1,6}$/.test(size)) continue;
    for (const policy of roster) counts.set(policy, (counts.get(policy) ?? 0) + Number(size));
  }
  return new Map(policies.map((policy, at) => [policy, counts.get(digests[at]) ?? 1]));
}

export function fleetScripts(
  prefix: Bytes,
  instanceId: string,
  send: (request: Request) => void,
): Pick<SharedStore, 'notes' | 'enlist'> {
  const run = (script: Script, tag: string, keyEnds: string[], ...args: (string | number)[]) =>
    new Promise<Map<string, string>>((resolve, fail) =>
      send({
        script,
        tag,
        size: 0,
        encode: () => ({
          keys: keyEnds.map((end) => `${prefix}:{${tag}}${end}`),
          values: args.map((each) => toBytes(`${each}`)),
        }),
        accept(reply) {
          if (!Array.isArray(reply)) throw new Error('a reply did not belong to its request');
          const texts = reply.map(String);
          resolve(new Map(texts.flatMap((field, at) => (at % 2 === 0 ? [[field, texts[at + 1]]] : []))));
          return true;
        },
        fail,
      }),
    );
  const tagOf = (table: string) => `notes:${escapeName(table)}`;
  const notes: Notes = {
    async put(table, field, value, ttlMs) {
      await run(PUT_NOTE, tagOf(table), [''], field, value, Math.ceil(ttlMs));
    },
    read: (table) => run(READ_NOTES, tagOf(table), ['']),
  };

  let limiters = 0;
  function enlist() {
    const member = `${instanceId}.${++limiters}`;
    let team: Team | undefined;
    const announce = ({ name, roster }: Team, ttlMs: number) =>
      run(COUNT_INSTANCES, 'fleet', ['', `:${name}`], member, ttlMs, name, roster);
    // If this is lost, the team stops counting this instance a few seconds later.
    const leave = () => void (team && announce(team, 0).catch(() => undefined));
    const count = async (policies: readonly string[]) => {
      if (!team || JSON.stringify(team.policies) !== JSON.stringify(policies)) {
        leave();
        team = teamOf(policies);
      }
      return countByPolicy(team, (await announce(team, INSTANCE_TTL_MS)).values());
    };
    return { count, leave };
  }
  return { notes, enlist };
}
