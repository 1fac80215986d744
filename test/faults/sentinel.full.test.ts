import { Redis as Redis6 } from 'ioredis';
import { Redis as Redis5 } from 'ioredis5';
import { startSentinels } from '../support/redis-groups';
import {
  API,
  atOnce,
  burst,
  connected,
  forTest,
  freeze,
  keep,
  MARGIN_MS,
  RECOVERY_MS,
  until,
} from './harness';

test.each([
  [5, 'killed', Redis5, (master) => master.stop()],
  [6, 'frozen', Redis6, freeze],
])(
  'on ioredis %d, the count survives a failover from a %s master',
  async (_, __, Redis: any, fail) => {
    const { master, replica, sentinels, options } = await forTest(startSentinels());
    const limiter = await connected(keep(new Redis(options)));
    expect(await burst(limiter, 30)).toEqual({ allowed: 30, degraded: 0 });
    await until(() => replica.admin.exists('wg:{key:k}:api'));

    await fail(master);
    expect(await burst(limiter, 5)).toEqual({ allowed: 5, degraded: 5 });
    expect(await atOnce(burst(limiter, 5))).toEqual({ allowed: 5, degraded: 5 });
    const pointsAtReplica = async ({ admin }) =>
      (await admin.call('SENTINEL', 'GET-MASTER-ADDR-BY-NAME', options.name))[1] === String(replica.port);
    await Promise.all(sentinels.map((sentinel) => until(() => pointsAtReplica(sentinel), 60_000)));

    expect(await limiter.up()).toBeLessThan(RECOVERY_MS + MARGIN_MS);
    expect(await burst(limiter, 100)).toEqual({ allowed: 70, degraded: 0 });
    expect(limiter.events).toEqual(['store-down', 'store-up']);
  },
  120_000,
);

test('a frozen sentinel at the head of the list does not hide the master', async () => {
  const { sentinels, options } = await forTest(startSentinels());
  freeze(sentinels[0]);
  for (const Redis of [Redis5, Redis6] as any) {
    const limiter = await connected(keep(new Redis({ ...options, lazyConnect: true })), API, {
      timeout: '100ms',
    });
    await until(async () => !(await limiter.peek('api', 'k')).degraded);
  }
}, 120_000);
