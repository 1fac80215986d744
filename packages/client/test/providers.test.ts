// Real limiters on real clocks. A busy machine slows these tests but can't make a client send early, so they
// count refusals and leave throughput to the benchmark.
import { createPacedFetch, type PacedFetchOptions } from '@weirgate/client';
import { rateLimit } from '@weirgate/express';
import express, { type RequestHandler } from 'express';
import { rateLimit as expressRateLimit } from 'express-rate-limit';
import { serve } from './servers';

const LIMIT = 4;
const CALLS = 6;

/** The statuses that the provider sent while one call at a time went past its limit. */
async function statusesFrom(limiter: RequestHandler, options: Partial<PacedFetchOptions> = {}) {
  const url = await serve(express().use(limiter, (_request, response) => response.end()));
  const paced = createPacedFetch({ name: 'provider', concurrency: 1, retry: false, ...options });
  const responses = await Promise.all(Array.from({ length: CALLS }, () => paced(url)));
  return responses.map(({ status }) => status);
}

const theirs = (options: object) => expressRateLimit({ limit: LIMIT, windowMs: 1000, ...options });
const ours = (options: object) => rateLimit({ limit: LIMIT, window: '1s', ...options });
const allServed = (rows: number) => Array(rows).fill(Array(CALLS).fill(200));

test('from headers alone, express-rate-limit refuses nothing in any of its dialects', async () => {
  const drafts = ['draft-6', 'draft-7', 'draft-8'].map((standardHeaders) => ({
    standardHeaders,
    legacyHeaders: false,
  }));
  expect(await Promise.all([{}, ...drafts].map((dialect) => statusesFrom(theirs(dialect))))).toEqual(
    allServed(4),
  );
});

test('from headers alone, our Express adapter refuses nothing in any dialect or algorithm', async () => {
  const variants = [
    ...['ietf', 'ietf-12', 'split', 'legacy'].map((headers) => ({ headers })),
    ...['fixed-window', 'sliding-log', 'sliding-window'].map((algorithm) => ({ algorithm })),
  ];
  expect(await Promise.all(variants.map((variant) => statusesFrom(ours(variant))))).toEqual(allServed(7));
});

test("with the provider's own limit, neither refuses anything", async () => {
  const limiters = [theirs({}), ours({}), ours({ capacity: 2 })];
  const statuses = await Promise.all(
    limiters.map((limiter) => statusesFrom(limiter, { limit: LIMIT, window: '1s' })),
  );
  expect(statuses).toEqual(allServed(3));
});

test('told nothing until it is refused, the client waits and gets through', async () => {
  const limiter = expressRateLimit({ limit: LIMIT, windowMs: 1500 });
  let sent = 0;
  const counting: typeof fetch = (...args) => (sent++, fetch(...args));
  const options = { limit: 1000, window: '1s', followHeaders: false, retry: { retries: 1 }, fetch: counting };
  expect(await statusesFrom(limiter, options)).toEqual(allServed(1)[0]);
  expect(sent).toBeLessThanOrEqual(CALLS + 1);
});
