// The fleet's bookkeeping, off the request path: who is alive, and the notes that instances share.
import { escapeName } from '../stores/names';
import type { Notes } from '../stores/types';
import { defineScript, type Request, type Script } from './script';

/** An instance is counted for this long after it last spoke. */
const INSTANCE_TTL_MS = 3000;

const NOW = `local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)`;

/** A sorted set of instances, scored by when each lapses. ARGV: instance, time to live. */
const COUNT_INSTANCES = defineScript(`${NOW}
if type(redis.pcall('ZCARD', KEYS[1])) == 'table' then redis.call('DEL', KEYS[1]) end
redis.call('ZADD', KEYS[1], now + ARGV[2], ARGV[1])
redis.call('PEXPIRE', KEYS[1], ${INSTANCE_TTL_MS})
redis.call('ZREMRANGEBYSCORE', KEYS[1], 0, now)
return redis.call('ZCARD', KEYS[1])`);

/** A hash whose values are `<expiry>:<text>`. ARGV: field, text, time to live. */
const PUT_NOTE = defineScript(`${NOW}
if type(redis.pcall('HLEN', KEYS[1])) == 'table' then redis.call('DEL', KEYS[1]) end
local ttl = tonumber(ARGV[3])
if ttl == 0 then return redis.call('HDEL', KEYS[1], ARGV[1]) end
redis.call('HSET', KEYS[1], ARGV[1], string.format('%.0f:', now + ttl) .. ARGV[2])
if redis.call('PTTL', KEYS[1]) < ttl then redis.call('PEXPIRE', KEYS[1], ttl) end
return 1`);

const READ_NOTES = defineScript(`${NOW}
local fields, live = redis.pcall('HGETALL', KEYS[1]), {}
if fields.err and not string.find(fields.err, 'WRONGTYPE') then return fields end
for at = 1, #fields, 2 do
  local expiry, text = string.match(fields[at + 1], '^(%d+):(.*)$')
  if expiry and tonumber(expiry) > now then
    live[#live + 1] = fields[at]
    live[#live + 1] = text
  else
    redis.call('HDEL', KEYS[1], fields[at])
  end
end
return live`);

export function fleetScripts(prefix: string, instanceId: string, send: (request: Request) => void) {
  const run = <Reply>(
    script: Script,
    tag: string,
    isReply: (reply: unknown) => reply is Reply,
    ...args: (string | number)[]
  ) =>
    new Promise<Reply>((resolve, fail) =>
      send({
        script,
        tag,
        size: 0,
        encode: () => ['', 1, `${prefix}:{${tag}}`, ...args],
        accept(reply) {
          if (!isReply(reply)) throw new Error('a reply did not belong to its request');
          resolve(reply);
          return true;
        },
        fail,
      }),
    );
  // A client with `stringNumbers` gives integers as text.
  const isCount = (reply: unknown): reply is number => Number.isInteger(Number(reply));
  const tagOf = (table: string) => `notes:${escapeName(table)}`;
  const notes: Notes = {
    async put(table, field, value, ttlMs) {
      await run(PUT_NOTE, tagOf(table), isCount, field, value, Math.ceil(ttlMs));
    },
    async read(table) {
      const texts = (await run(READ_NOTES, tagOf(table), Array.isArray)).map(String);
      return new Map(texts.flatMap((field, at) => (at % 2 === 0 ? [[field, texts[at + 1]]] : [])));
    },
  };
  return {
    notes,
    countInstances: async () =>
      Number(await run(COUNT_INSTANCES, 'fleet', isCount, instanceId, INSTANCE_TTL_MS)),
    leave: () => run(COUNT_INSTANCES, 'fleet', isCount, instanceId, 0),
  };
}
