import 'reflect-metadata';
import { once } from 'node:events';
import { NestFactory } from '@nestjs/core';
import { transformSync } from '@swc/core';
import { parseList } from 'structured-headers';
import { TARGETS } from '../../src/simulator';
import { scratchFolder } from '../run-command';
import { allAtOnce, AWKWARD_NAMES, everyVariant, exported, isAdmitted, trace } from './support';

const write = scratchFolder();
const START_MS = Date.UTC(2100, 0, 1);

function load(source: string) {
  const { code } = transformSync(source, {
    jsc: {
      target: 'es2022',
      parser: { syntax: 'typescript', decorators: true },
      transform: { legacyDecorator: true },
    },
    module: { type: 'commonjs' },
  });
  const exports: any = {};
  new Function('exports', 'require', code)(exports, (name) =>
    require(name.replace(/^weirgate\//, '@weirgate/')),
  );
  return exports;
}

const START = {
  async express({ app }) {
    const server = app.listen(0, '127.0.0.1');
    await once(server, 'listening');
    return server;
  },
  async nestjs({ AppModule }) {
    const app = await NestFactory.create(AppModule, { logger: false, abortOnError: false });
    return app.listen(0, '127.0.0.1');
  },
};

describe.each(['express', 'nestjs'])('the %s export', (target) => {
  let server;
  let now;

  beforeEach(() => void (now = jest.spyOn(Date, 'now').mockReturnValue(START_MS)));
  afterEach(() => {
    now.mockRestore();
    server?.close().closeAllConnections();
  });

  async function serve(source: string) {
    server = await START[target](load(source));
    return async (headers = {}) => {
      const response = await fetch(`http://127.0.0.1:${server.address().port}/`, { headers });
      await response.arrayBuffer();
      return response;
    };
  }

  async function admitted(count: number, send: () => Promise<Response>) {
    const responses = await Promise.all(Array.from({ length: count }, send));
    return responses.filter(({ status }) => status === 200).length;
  }

  // A queued request waits in real time, so the window is short.
  const numbers = { limit: 5, window: '50ms', capacity: 3, maxWait: '20ms', lockout: { base: '15ms' } };
  test.each(everyVariant(numbers))(
    'admits the very requests that the simulation did: %s',
    async (_, subject) => {
      const get = await serve(TARGETS[target].write(subject).text);
      const { requests } = trace(subject, { pattern: 'steady', durationMs: 200 });
      const statuses: number[] = [];
      for (const { atMs } of requests) {
        now.mockReturnValue(START_MS + atMs);
        statuses.push((await get()).status);
      }
      expect(new Set(statuses)).toEqual(new Set([200, 429]));
      expect(statuses).toEqual(requests.map((request) => (isAdmitted(request) ? 200 : 429)));
    },
  );

  test('takes its numbers and its cost from flags', async () => {
    const get = await serve(
      await exported(target, '--limit', '100', '--window', '1m', '--capacity', '20', '--cost', '3'),
    );
    const subject = { name: 'api', policy: { limit: 100, window: '1m', capacity: 20 }, cost: 3 };
    expect(await admitted(12, () => get())).toBe(allAtOnce(subject, 12).served);
  });

  test("keeps a file's plans, proxy trust and the routes' costs for this policy", async () => {
    const file = write(
      'limits.yaml',
      `trustProxy: [loopback]
edge: [wall]
defaults: [api]
routes: { GET /: { api: 2, wall: 5 } }
policies:
  wall: { limit: 3, window: 1m, by: ip }
  api: { by: client, window: 1m, defaultPlan: free, plans: { free: { limit: 8 }, staff: unlimited } }
`,
    );
    const get = await serve(await exported(target, '--config', file));
    for (const address of ['198.51.100.1', '198.51.100.2']) {
      expect(await admitted(6, () => get({ 'x-forwarded-for': address }))).toBe(4);
    }
  });

  test.each(['user', 'apiKey', 'tenant', 'global'])('runs as it stands when counting by %s', async (by) => {
    const get = await serve(await exported(target, '-l', '2', '-w', '1m', '--by', by));
    expect(await admitted(4, () => get())).toBe(2);
  });

  test.each(AWKWARD_NAMES)('keeps the name %s as text', async (name) => {
    const plan = `${name} é`;
    const policy = { by: 'ip', defaultPlan: plan, plans: { [plan]: { limit: 2, window: '1m' } } };
    const file = write('names.json', JSON.stringify({ policies: { [name]: policy }, edge: [name] }));
    const get = await serve(await exported(target, '--config', file));
    expect(parseList((await get()).headers.get('ratelimit')!)[0][0]).toBe(name);
    expect(await admitted(3, () => get())).toBe(1);
  });
});
