// One process of a fleet, on the built packages. It prints when each attempt started and how it ended. It never
// closes its client, so it also shows that a queue keeps a process alive and an idle client does not.
const { createPacedFetch } = require('@weirgate/client');
const { redisStore } = require('@weirgate/core/redis');

const { url, redisUrl, jobs, options } = JSON.parse(process.argv[2]);
const attempts = [];

const paced = createPacedFetch({
  name: 'provider',
  store: redisUrl && redisStore(redisUrl, { timeout: '10s' }),
  ...options,
  async fetch(...args) {
    const startMs = Date.now();
    const response = await fetch(...args);
    attempts.push({ startMs, endMs: Date.now(), status: response.status });
    return response;
  },
});

Promise.all(Array.from({ length: jobs }, async () => (await paced(url)).text())).then(() =>
  console.log(JSON.stringify(attempts)),
);
