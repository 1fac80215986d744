// A user's Express app. It calls itself three times and prints what it saw.
import type { AddressInfo } from 'node:net';
import express from 'express';
import { WeirgateError } from 'weirgate';
import type { Config } from 'weirgate/config';
import { createRateLimit, rateLimit } from 'weirgate/express';

/** Only compiled: beside a policy that code names, a file's other names are still accepted, and nothing else. */
export function withLogin({ policies }: Config) {
  const merged = { ...policies, login: { ...policies.login, by: () => 'account' } };
  createRateLimit({ policies: merged })('api');
  // @ts-expect-error Without a file, the names are known.
  createRateLimit({ policies: { login: merged.login } })('api');
}

const app = express();
app.use(rateLimit({ limit: 2, window: '1h' }));
app.get('/', (request, response) => {
  const remaining: number | undefined = request.rateLimit?.remaining;
  response.json({ remaining });
});

let oneCore = false;
try {
  // @ts-expect-error The types know the options, as the check at start-up does.
  rateLimit({ limit: 2, window: '1h', algorithm: 'guesswork' });
} catch (error) {
  oneCore = error instanceof WeirgateError;
}

const server = app.listen(0, '127.0.0.1', async () => {
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const statuses = [];
  for (let call = 0; call < 3; call++) statuses.push((await fetch(url)).status);
  console.log(JSON.stringify({ statuses, oneCore }));
  server.close();
  server.closeAllConnections();
});
