import { createVirtualLimiter } from '@weirgate/core/testing';

test.each(['local', 'open', 'closed'])(
  'a shadow policy whose store is full alters no enforced answer, under %s',
  (onStoreFailure) => {
    const { decide } = createVirtualLimiter({
      maxKeys: 1,
      policies: {
        trial: { limit: 1, window: '1h', mode: 'shadow', onStoreFailure },
        real: { limit: 3, window: '1h' },
        alone: { limit: 3, window: '1h' },
      },
    });
    for (const key of ['a', 'b', 'c', 'd']) {
      const mixed = decide([
        { policy: 'trial', key },
        { policy: 'real', key: 'k' },
      ]);
      expect({ ...mixed }).toEqual({ ...decide([{ policy: 'alone', key: 'k' }]) });
      expect(mixed.limits.map((limit) => limit.degraded)).toEqual([key !== 'a', false]);
    }
    expect(decide([{ policy: 'trial', key: 'e' }])).toMatchObject({ allowed: true, degraded: true });
  },
);
