import fc from 'fast-check';
import { STORES, withApi, type Start } from '../harness';

/** Spellings that some router sends to `GET /search` or to `GET /api/u/:id`. */
const SPELLINGS = [
  ...['/search', '/SEARCH', '/search/', '/%73earch', '//search', '/search//', '/x/../search', '/search;a=1'],
  ...['/search?x=1', '/search#f', 'http://localhost/search', 'HTTP://localhost:1/Search/?x', '/search\\#'],
  ...[
    '/api/u/1',
    '/API/U/1/',
    '/api//u/1',
    '/api/u/',
    '/api/u/a%2Fb',
    '/api/%75/a;b',
    '/api/u/%E2%82%AC',
    '/api/u/..',
  ],
  ...[
    'http://localhost/api\\u\\1',
    '/api\\u\\1#f',
    '/api/u/a\\b',
    '/api/u/a\\b#f',
    'http://localhost/api/u/a\\b',
    '/api/u/;',
  ],
];

const slash = fc.constantFrom('/', '/', '/', '/', '//', '\\');
const mixture = fc.tuple(
  fc.constantFrom('', '', 'http://localhost', 'https://u@localhost:1'),
  ...[
    ['api', 'API', '%61pi'],
    ['u', 'U', '%75'],
    ['1', '', 'a;b', 'a\\b', '%2f', '%25', '..'],
  ].flatMap((words) => [slash, fc.constantFrom(...words)]),
  fc.constantFrom('', '', '/', '//', '\\', ';x', '?/x', '#/x', '/#'),
);
const MIXTURES = fc.sample(mixture, { seed: 3, numRuns: 100 }).map((parts) => parts.join(''));

export function costs(start: Start) {
  test('the route table prices every spelling that reaches the handler', async () => {
    const paid: Record<string, number> = {};
    let line: string;
    const handle = (request) => void (paid[line] = request.rateLimit.limits[0].cost);
    const app = await start(
      withApi(
        { limit: 100_000 },
        {
          routes: { 'GET /search': 5, 'GET /api/u/:id': 5 },
          app: [
            { route: 'GET /search', handle },
            { route: 'GET /api/u/:id', handle },
          ],
        },
      ),
    );
    const lines = [...[...SPELLINGS, ...MIXTURES].map((path) => `GET ${path}`), 'HEAD /search'];
    for (line of lines) await app.send(line);
    expect(Object.keys(paid).length).toBeGreaterThan(10);
    expect(Object.entries(paid).filter(([, cost]) => cost !== 5)).toEqual([]);
  });

  test('the table prices by method and by policy, leaves the edge alone, and can make a route free', async () => {
    const rate = { limit: 100, window: '1m' };
    const app = await start({
      policies: { edge: rate, a: rate, b: rate },
      edge: 'edge',
      defaults: ['a', 'b'],
      routes: { 'POST /x': 20, '/y': { a: 7 }, 'GET /z': 0 },
      app: ['POST /x', 'GET /x', 'GET /y', 'GET /z'].map((route) => ({ route })),
    });
    for (const line of ['POST /x', 'GET /x', 'GET /y', 'GET /z']) expect(await app.status(line)).toBe(200);
    expect(await Promise.all(['edge', 'a', 'b'].map((name) => app.remaining(name)))).toEqual([96, 72, 78]);
  });

  const priced = (limit: number, cost: any = (request) => request.body.pages) => ({
    policies: { api: { limit, window: '1m' } },
    app: [{ route: 'POST /', limit: 'api', cost }],
  });

  test('a computed cost may be a numeric string, rounds up and is at least 1', async () => {
    const app = await start(priced(100, async (request) => request.body.pages));
    const remaining = [];
    for (const pages of [5, '5', 1.2, ' 0.1 ', 0]) {
      await app.send('POST /', {}, { pages });
      remaining.push(await app.remaining('api'));
    }
    expect(remaining).toEqual([95, 90, 88, 87, 86]);
  });

  test('any other computed cost answers 400 and spends nothing', async () => {
    const app = await start(priced(100));
    for (const pages of [
      -1,
      '-1',
      'many',
      '',
      '5x',
      '0x10',
      '1e3',
      null,
      undefined,
      true,
      [5],
      { valueOf: 5 },
    ]) {
      const { status, body } = await app.send('POST /', {}, { pages });
      expect([pages, status, body.reason]).toEqual([pages, 400, 'bad-cost']);
    }
    expect(await app.remaining('api')).toBe(100);
  });

  test.each(STORES)(
    'a refused cost is not charged, and one that never fits says so, on %s',
    async (store) => {
      const app = await start(priced(10), store);
      const statuses = [];
      for (const pages of [8, 5, 1]) statuses.push(await app.status('POST /', {}, { pages }));
      expect(statuses).toEqual([200, 429, 200]);
      for (const pages of [11, 1e300]) {
        const { status, headers, body } = await app.send('POST /', {}, { pages });
        expect([status, headers['retry-after'], body.reason]).toEqual([429, undefined, 'too-costly']);
      }
      expect(await app.remaining('api')).toBe(1);
    },
  );

  test('a cost function runs once, and a concurrency policy takes one slot unless it is named', async () => {
    const cost = jest.fn(() => 4);
    const seen: number[][] = [];
    const handle = (request) => void seen.push(request.rateLimit.limits.map((limit) => limit.cost));
    const rate = { limit: 100, window: '1m' };
    const limit = ['a', 'b', 'slots'];
    const app = await start({
      policies: { a: rate, b: rate, slots: { algorithm: 'concurrency', limit: 5 } },
      app: [
        { route: 'GET /plain', limit, cost, handle },
        { route: 'GET /named', limit, cost: { a: 2, slots: 3 }, handle },
      ],
    });
    await app.send('GET /plain');
    await app.send('GET /named');
    expect([cost.mock.calls.length, ...seen]).toEqual([1, [4, 4, 1], [2, 1, 3]]);
  });
}
