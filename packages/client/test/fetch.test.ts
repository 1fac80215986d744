import { once } from 'node:events';
import { Readable } from 'node:stream';
import { createPacedFetch, type PacedFetchOptions } from '@weirgate/client';
import { serveSteps } from './servers';

const clientOf = (options: Partial<PacedFetchOptions> = {}) =>
  createPacedFetch({ name: 'provider', limit: 1000, window: '1s', retry: { base: '5ms' }, ...options });

test('takes a string, a URL or a Request, and returns the response unread', async () => {
  const { url, hits } = await serveSteps();
  const paced: typeof fetch = clientOf();
  const request = new Request(`${url}c`, { method: 'POST', body: 'three', headers: { 'x-own': 'kept' } });
  for (const input of [`${url}a`, new URL('b', url), request]) {
    expect(await (await paced(input)).text()).toBe('answer 200');
  }
  expect(hits).toMatchObject([
    { url: '/a' },
    { url: '/b' },
    { url: '/c', body: 'three', headers: { 'x-own': 'kept' } },
  ]);
});

test('sends a request as it was when called, though the caller reuses its parts', async () => {
  const { url, hits } = await serveSteps();
  const paced = clientOf({ concurrency: 1 });
  const target = new URL(url);
  const init = { method: 'POST', headers: { page: '' }, body: Buffer.alloc(1) };
  const calls = ['1', '2'].map((page) => {
    target.search = init.headers.page = page;
    init.body.write(page);
    return paced(target, init);
  });
  await Promise.all(calls);
  expect(hits).toMatchObject(['1', '2'].map((page) => ({ url: `/?${page}`, headers: { page }, body: page })));
});

test('never retries before the date in Retry-After', async () => {
  const atMs = Math.ceil(Date.now() / 1000) * 1000 + 1000;
  const { url, hits } = await serveSteps([429, { 'Retry-After': new Date(atMs).toUTCString() }]);
  expect((await clientOf()(url)).status).toBe(200);
  expect(hits[1].atMs).toBeGreaterThanOrEqual(atMs);
});

test('returns the last refusal, readable, when retries run out', async () => {
  const { url, hits } = await serveSteps([429], [503, { 'Retry-After': 'soon' }], [429]);
  const response = await clientOf({ retry: { retries: 2, base: '5ms' } })(url);
  expect([await response.text(), hits.length]).toEqual(['answer 429', 3]);
});

function formOf(value: string) {
  const form = new FormData();
  form.append('field', value);
  return form;
}

test.each([
  ['text', 'payload'],
  ['bytes', Buffer.from('payload')],
  ['a Blob', new Blob(['payload'])],
  ['a query', new URLSearchParams({ field: 'payload' })],
  ['a form', formOf('payload')],
])('sends %s again after a 429', async (_, body) => {
  const { url, hits } = await serveSteps([429]);
  expect((await clientOf()(url, { method: 'POST', body })).status).toBe(200);
  expect(hits.map((hit) => hit.body)).toEqual([1, 2].map(() => expect.stringContaining('payload')));
});

test.each<[string, (url: string) => [any, any?]]>([
  ['a web stream', (url) => [url, { method: 'POST', body: new Blob(['payload']).stream(), duplex: 'half' }]],
  [
    'a Node stream',
    (url) => [url, { method: 'POST', body: Readable.from([Buffer.from('payload')]), duplex: 'half' }],
  ],
  ["a Request's own body", (url) => [new Request(url, { method: 'POST', body: 'payload' })]],
])('sends %s only once', async (_, argumentsFor) => {
  const { url, hits } = await serveSteps([429]);
  expect((await clientOf()(...argumentsFor(url))).status).toBe(429);
  expect(hits).toMatchObject([{ body: 'payload' }]);
});

test.each([
  [{}, 200],
  [{ method: 'head' }, 200],
  [{ method: 'POST' }, 503],
  [{ method: 'PUT' }, 503],
  [{ method: 'DELETE' }, 503],
  [{ method: 'POST', headers: { 'Idempotency-Key': '' } }, 503],
  [{ method: 'POST', headers: { 'Idempotency-Key': 'k1' } }, 200],
  [{ method: 'PUT', idempotent: true }, 200],
])('after a 503, %j ends in %d', async (init, status) => {
  const { url } = await serveSteps([503]);
  expect((await clientOf()(url, init)).status).toBe(status);
});

test.each([
  ['retried', '0', { status: 'fulfilled' }],
  ['past maxWait', '3600', { reason: { retryAfterMs: 3_600_000 } }],
])('releases the body of a refusal that is %s', async (_, retryAfter, outcome) => {
  let released: Promise<unknown> | undefined;
  const { url } = await serveSteps((response) => {
    released = once(response, 'close');
    response.writeHead(429, { 'Retry-After': retryAfter }).write('and it never ends');
  });
  // Held here, a response can't be released by the garbage collector instead.
  const responses: Response[] = [];
  const holding: typeof fetch = async (...args) => responses[responses.push(await fetch(...args)) - 1];
  expect(await Promise.allSettled([clientOf({ fetch: holding })(url)])).toMatchObject([outcome]);
  await released;
  expect(responses[0].bodyUsed).toBe(true);
});

test('a signal aborts a request in flight or in the queue, and the slot comes back', async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const { url, hits } = await serveSteps(() => controller.abort());
  const paced = clientOf({ concurrency: 1 });
  const results = await Promise.allSettled([paced(url, { signal }), paced(new Request(url, { signal }))]);
  expect(results).toMatchObject([1, 2].map(() => ({ reason: { name: 'AbortError' } })));
  expect((await paced(url)).status).toBe(200);
  expect(hits).toHaveLength(2);
});

test('a network error is thrown as it is and not retried', async () => {
  const { url, hits } = await serveSteps((response) => response.destroy());
  await expect(clientOf()(url)).rejects.toThrow('fetch failed');
  expect(hits).toHaveLength(1);
});

test('cost and credential come from the request, and run shares the budget', async () => {
  const { url, hits } = await serveSteps();
  const paced = clientOf({
    limit: 10,
    window: '10h',
    capacity: 10,
    cost: ({ method }) => (method === 'POST' ? 9 : 1),
    credential: ({ headers }) => headers.get('authorization'),
  });
  await paced(url, { method: 'POST', headers: { authorization: 'a' } });
  await paced.run(() => {}, { credential: 'a' });
  const held = expect(paced(url, { headers: { authorization: 'a' } })).rejects.toThrow('closed');
  await paced(url, { headers: { authorization: 'a' }, cost: 0, credential: 'c' });
  await paced(url, { method: 'POST', headers: { authorization: 'b' } });
  expect([hits.length, paced.stats().queued]).toEqual([3, 1]);
  await paced.close();
  await held;
});
