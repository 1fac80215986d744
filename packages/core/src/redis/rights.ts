// Tries every command that the scripts use, so that a missing right shows at once and not in the middle of a write.
import { defineScript, type Request } from './script';

/** Leaves nothing behind. The probe that follows it tries TIME and SET. */
const TRY_COMMANDS = defineScript(`local key = KEYS[1]
for _, name in ipairs({'DEL', 'UNLINK', 'EXISTS', 'MGET', 'PTTL', 'ZCARD', 'HLEN', 'HGETALL'}) do redis.call(name, key) end
for _, name in ipairs({'PEXPIRE', 'PEXPIREAT', 'ZREM', 'HDEL'}) do redis.call(name, key, 1) end
for _, name in ipairs({'ZRANGE', 'ZRANGEBYSCORE', 'ZREMRANGEBYSCORE', 'HSET'}) do redis.call(name, key, 1, 1) end
redis.call('DEL', key)
return redis.call('ZADD', key, 'XX', 1, 1)`);

/**
 * Its failure is the connection's, so nobody waits for it. Where batches will mix slots it names a key of another
 * slot too, which a Cluster's node refuses.
 */
export const rightsCheck = (prefix: string, tag: string, mixesSlots: boolean): Request => ({
  script: TRY_COMMANDS,
  tag,
  size: 0,
  encode: () => ({
    keys: [`${prefix}:rights{${tag}}`, ...(mixesSlots ? [`${prefix}:rights`] : [])],
    values: [],
  }),
  accept: () => true,
  fail: () => undefined,
});
