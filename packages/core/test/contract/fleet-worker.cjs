// One process of a fleet. For each policy it is sent, it fires a burst of costs and reports what was admitted.
const { createLimiter } = require('@weirgate/core');
const { redisStore } = require('@weirgate/core/redis');

const { url, policies } = JSON.parse(process.argv[2]);
const limiter = createLimiter({ store: redisStore(url, { timeout: '20s' }), policies });

process.on('message', async ({ policy, key, costs }) => {
  const decisions = await Promise.all(costs.map((cost) => limiter.consume(policy, key, { cost })));
  process.send({
    admitted: costs.reduce((sum, cost, index) => sum + (decisions[index].allowed ? cost : 0), 0),
    degraded: decisions.some((decision) => decision.degraded),
  });
});
limiter.ready().then(() => process.send('ready'));
