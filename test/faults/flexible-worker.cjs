// Four processes start at once on a rate-limiter-flexible back end, and each fires a whole limit at one key.
const cluster = require('node:cluster');
const { once } = require('node:events');
const { createLimiter } = require('@weirgate/core');
const { flexibleStore } = require('@weirgate/core/flexible');
const {
  RateLimiterCluster,
  RateLimiterClusterMaster,
  RateLimiterPostgres,
} = require('rate-limiter-flexible');

const LIMIT = 100;
const postgres = process.argv[2] && JSON.parse(process.argv[2]);

/** The back end's own messages share the channel. */
async function message(source, field) {
  for (;;) {
    const [received] = await once(source, 'message');
    if (field in received) return received[field];
  }
}

async function primary() {
  new RateLimiterClusterMaster();
  cluster.on('exit', () => process.exit(1));
  const workers = [1, 2, 3, 4].map(() => cluster.fork());
  await Promise.all(workers.map((worker) => message(worker, 'loaded')));
  for (const worker of workers) worker.send({ start: true });
  const decisions = (await Promise.all(workers.map((worker) => message(worker, 'decisions')))).flat();
  const count = (field) => decisions.filter((decision) => decision[field]).length;
  console.log(`${count('allowed')} allowed, ${count('degraded')} degraded`);
  process.exit(0);
}

async function worker() {
  const storeClient = postgres && new (require('pg').Pool)(postgres);
  process.send({ loaded: true });
  await message(process, 'start');
  const Limiter = postgres ? RateLimiterPostgres : RateLimiterCluster;
  const limiter = createLimiter({
    store: flexibleStore((options) => new Limiter({ ...options, storeClient }), { timeout: '20s' }),
    policies: { api: { algorithm: 'fixed-window', limit: LIMIT, window: postgres ? '3650d' : '24d' } },
  });
  const decisions = await Promise.all(Array.from({ length: LIMIT }, () => limiter.consume('api', 'k')));
  process.send({ decisions: decisions.map(({ allowed, degraded }) => ({ allowed, degraded })) });
}

void (cluster.isPrimary ? primary() : worker());
