// Cuts a name from each of many bodies, hands it to one keeper, and prints the share of the bodies still in memory.
// It is a process of its own because a Jest worker's heap shrinks by more than that as it lets go of earlier suites.
const { createLimiter, memoryStore } = require('@weirgate/core');
const { redisStore } = require('@weirgate/core/redis');
const { createTestClock } = require('@weirgate/core/testing');
const { adminRouter, createRateLimit } = require('@weirgate/express');
const express = require('express');
const request = require('supertest');

const CLIENTS = 500;
const BODY_BYTES = 100_000;

const { keeper, policy = { limit: 10, window: '1d' }, redis } = JSON.parse(process.argv[2]);
const clock = createTestClock().now;
const store = redis
  ? redisStore(redis.url, { prefix: redis.prefix, clock, timeout: '20s' })
  : memoryStore({ clock });
const limiter = createLimiter({ store, policies: { p: policy } });

/** `recall` runs after the measure. It shows that the name was kept, and holds the keeper alive until then. */
const KEEPERS = {
  array: (names = []) => ({ keep: (name) => names.push(name), recall: (name) => names.includes(name) }),
  consume: () => ({
    keep: (user) => limiter.consume('p', { user }),
    recall: async (user) => (await limiter.peek('p', { user })).remaining,
  }),
  block: () => ({
    keep: (name) => limiter.block('p', name, '1h'),
    recall: async (name) => (await limiter.consume('p', name)).reason,
  }),
  admin() {
    const app = express().use(adminRouter(createRateLimit({ limiter }), { authorize: () => true }));
    return {
      keep: (user) => Promise.all([limiter.consume('p', { user }), limiter.consume('p', { user })]),
      recall: async () => (await request(app).get('/top')).body.refused[0].id,
    };
  },
};

const nameOf = (client) => `customer-${client}@example.com`;

function liveBytes() {
  globalThis.gc();
  return process.memoryUsage().heapUsed;
}

async function measure() {
  const { keep, recall } = KEEPERS[keeper]();
  await limiter.ready();
  const beforeBytes = liveBytes();
  for (let client = 0; client < CLIENTS; client++) {
    const body = Buffer.from('x'.repeat(BODY_BYTES) + nameOf(client)).toString();
    await keep(body.slice(BODY_BYTES));
  }
  const shareKept = (liveBytes() - beforeBytes) / (CLIENTS * BODY_BYTES);
  console.log(JSON.stringify({ shareKept, recalled: await recall(nameOf(7)) }));
  await limiter.close();
}
measure();
