import type { INestApplication } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import request from 'supertest';
import { AppModule } from '../src/app.module';

let app: INestApplication;
let api: ReturnType<typeof request>;

beforeEach(async () => {
  Object.assign(process.env, { NODE_ENV: 'test', REDIS_URL: '', DEMO_ACCOUNTS: '' });
  app = await NestFactory.create(AppModule, { logger: ['error'], abortOnError: false });
  api = request(await app.listen(0, '127.0.0.1'));
});
afterEach(() => app.close());

const keyed = (plan: string) => ({ 'x-api-key': `demo-key-${plan}` });
const logIn = (email: unknown, password: string) => api.post('/login').send({ email, password });

async function statuses(times: number, send: (index: number) => PromiseLike<{ status: number }>) {
  const seen = [];
  for (let index = 0; index < times; index++) seen.push((await send(index)).status);
  return seen;
}

test('a stranger gets four searches and then a 429, while health checks pass', async () => {
  expect(await statuses(4, () => api.get('/search'))).toEqual([200, 200, 200, 200]);
  const refusal = await api.get('/search').expect(429);
  expect(refusal.body['violated-policies']).toEqual(['api']);
  expect(Number(refusal.headers['retry-after'])).toBeGreaterThan(0);
  expect((await api.get('/healthz').expect(200)).headers.ratelimit).toBeUndefined();
});

test.each([
  ['get', '/items', 'free', 19],
  ['get', '/search', 'pro', 95],
  ['post', '/exports', 'enterprise', 480],
] as const)('%s %s on the %s plan leaves %i', async (method, path, plan, remaining) => {
  const { headers } = await api[method](path).set(keyed(plan)).expect(200);
  expect(headers.ratelimit).toContain(`"api";r=${remaining};`);
  expect(headers.ratelimit).toContain('"edge";r=2999;');
});

test('a user who logs in gets their plan, and an invented key gets no bucket', async () => {
  await api.post('/exports').expect(200);
  await api.get('/search').set('x-api-key', 'invented').expect(429);
  const { body } = await logIn('pro@example.com', 'demo-password').expect(200);
  const { headers } = await api.get('/search').auth(body.token, { type: 'bearer' }).expect(200);
  expect(headers.ratelimit).toContain('"api";r=95;');
});

test('a third export at once is refused, and the slots come back', async () => {
  const startExport = () => api.post('/exports').set(keyed('pro'));
  const replies = await Promise.all([startExport(), startExport(), startExport()]);
  expect(replies.map(({ status }) => status).sort()).toEqual([200, 200, 429]);
  expect(replies.find(({ status }) => status === 429)?.body.reason).toBe('concurrency');
  await startExport().expect(200);
});

test('an account gets five wrong guesses however it is spelled, and right ones are free', async () => {
  expect(await statuses(6, () => logIn('pro@example.com', 'demo-password'))).toEqual(Array(6).fill(200));
  const spellings = ['pro@example.com', ' PRO@Example.com ', 'ｐｒｏ@example.com'];
  const guesses = await statuses(6, (index) => logIn(spellings[index % 3], 'wrong'));
  expect(guesses).toEqual([401, 401, 401, 401, 401, 429]);
  await logIn('free@example.com', 'demo-password').expect(200);
});

test('an address gets twenty wrong guesses across accounts', async () => {
  const guesses = await statuses(21, (index) => logIn(`user${index}@example.com`, 'wrong'));
  expect(guesses).toEqual([...Array(20).fill(401), 429]);
});

test('a login with no usable email is a failed login', async () => {
  await api.post('/login').expect(401);
  await logIn(['pro@example.com'], 'demo-password').expect(401);
});

test('in production the demo accounts do not exist', async () => {
  process.env.NODE_ENV = 'production';
  await logIn('pro@example.com', 'demo-password').expect(401);
  const demo = { ...keyed('pro'), authorization: 'Bearer demo-token-pro' };
  expect((await api.get('/items').set(demo)).headers.ratelimit).toContain('"api";r=19;');
});
