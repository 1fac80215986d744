import { freePort } from '../support/ports';
import { startNode } from '../support/redis-groups';
import { forTest, freeze } from './harness';

const throughProxy =
  (begin) =>
  ({ proxy }) => {
    begin(proxy);
    return () => proxy.heal();
  };

/** Each begins an outage, and returns what ends it. */
export const OUTAGES = {
  async killed({ redis }) {
    await redis.stop();
    return () => forTest(startNode({ port: redis.port }));
  },
  frozen: ({ redis }) => freeze(redis),
  'cut off': throughProxy((proxy) => proxy.refuse()),
  'losing requests': throughProxy((proxy) => proxy.drop('requests')),
  'losing replies': throughProxy((proxy) => proxy.drop('replies')),
  'five seconds away': throughProxy((proxy) => proxy.delay('replies', 5000)),
  async 'out of memory'({ redis }) {
    await redis.admin.config('SET', 'maxmemory', '1');
    return () => redis.admin.config('SET', 'maxmemory', '0');
  },
  async 'a read-only replica'({ redis }) {
    await redis.admin.replicaof('127.0.0.1', await freePort());
    return () => redis.admin.replicaof('NO', 'ONE');
  },
};
