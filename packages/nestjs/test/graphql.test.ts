import { ApolloDriver } from '@nestjs/apollo';
import { Catch, UseGuards, UseInterceptors } from '@nestjs/common';
import { APP_FILTER, APP_INTERCEPTOR } from '@nestjs/core';
import { Args, GraphQLModule, Mutation, Query, ResolveField, Resolver, Subscription } from '@nestjs/graphql';
import { RateLimit } from '@weirgate/nestjs';
import { createClient } from 'graphql-ws';
import { catchError, of } from 'rxjs';
import WebSocket from 'ws';
import { afterTest, createLatch, perMinute, startApp, until } from './app';

const typeDefs = `
  type Book { title: String, summary: String }
  type Query { books(first: Int): [Book], me: String, queued: String, report(cached: Boolean, broken: Boolean): String }
  type Mutation { login(password: String): String, signIn(account: String, password: String): String }
  type Subscription { ticks: Int }
`;

class SignIn {
  canActivate(context) {
    const { req } = context.getArgByIndex(2);
    req.user = { id: req.headers['x-user'] };
    return true;
  }
}

@Catch()
class CatchAll {
  catch() {
    return new Error('caught');
  }
}

const swallowErrors = { intercept: (_context, next) => next.handle().pipe(catchError(() => of('sorry'))) };
const cache = {
  intercept: (context, next) => (context.getArgByIndex(1).cached ? of('from cache') : next.handle()),
};

const latch = createLatch();

@Resolver('Book')
class Library {
  @Query() @RateLimit({ algorithm: 'concurrency', limit: 1, maxWait: '20s' }) queued() {
    return latch.wait();
  }
  @Query() @RateLimit({ cost: ({ args }) => args.first }) books(@Args('first') first) {
    return Array.from({ length: first }, () => ({}));
  }
  @ResolveField() title() {
    return 'title';
  }
  @Query() @UseGuards(SignIn) @RateLimit(perMinute(1, { by: 'user' })) me() {
    return 'me';
  }
  @Query() @RateLimit({ algorithm: 'concurrency', limit: 1 }) async report(@Args('broken') broken) {
    if (broken) throw new Error('broken');
    return 'report';
  }
  @Mutation() @UseInterceptors(swallowErrors) @RateLimit(perMinute(1, { count: 'failures' })) login(
    @Args('password') password,
  ) {
    if (password !== 'right') throw new Error('wrong password');
    return 'welcome';
  }
  @Subscription() @RateLimit(perMinute(1)) async *ticks() {
    yield { ticks: 1 };
  }
}

@Resolver('Book')
class Summaries {
  @ResolveField() @RateLimit(perMinute(2)) summary() {
    return 'summary';
  }
}

async function start({ providers = [], graphql = {}, options = {} } = {}) {
  const started = await startApp({
    imports: [
      GraphQLModule.forRoot({ driver: ApolloDriver, typeDefs, allowBatchedHttpRequests: true, ...graphql }),
    ],
    providers: [Library, ...providers],
    options: { policies: { api: perMinute(10) }, defaults: 'api', ...options },
  });
  async function post(body, user?) {
    const init = { user, headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
    return JSON.parse((await started.send('POST /graphql', init)).text);
  }
  const ask = (query, user?) => post({ query }, user);
  /** The first field's value, or its error's code. */
  async function answer(query, user?) {
    const { data, errors } = await ask(query, user);
    return errors?.[0].extensions.code ?? Object.values(data)[0];
  }
  return { ...started, post, ask, answer };
}

it("charges each alias by its arguments, and refuses with a GraphQL error past the app's filter", async () => {
  const { ask } = await start({ providers: [{ provide: APP_FILTER, useClass: CatchAll }] });
  const { data, errors } = await ask(
    '{ a: books(first: 4) { title } b: books(first: 4) { title } c: books(first: 4) { title } }',
  );
  expect([data.a.length, data.b.length, data.c]).toEqual([4, 4, null]);
  expect(errors).toMatchObject([
    {
      path: ['c'],
      extensions: {
        code: 'RATE_LIMITED',
        statusCode: 429,
        reason: 'rate',
        retryAfterMs: 12_000,
        'violated-policies': ['api'],
      },
    },
  ]);
});

it('charges each operation of a batch, also under a policy that the edge has charged', async () => {
  const { post } = await start({ options: { edge: 'api' } });
  const results = await post(Array(4).fill({ query: '{ books(first: 3) { title } }' }));
  expect(results.filter(({ errors }) => errors)).toHaveLength(1);
});

it('refuses a cost that is no number', async () => {
  const { answer } = await start();
  expect(await answer('{ books { title } }')).toBe('BAD_USER_INPUT');
});

it('counts by the user that a guard found', async () => {
  const { answer } = await start();
  expect([await answer('{ me }', 'a'), await answer('{ me }', 'a'), await answer('{ me }', 'b')]).toEqual([
    'me',
    'RATE_LIMITED',
    'me',
  ]);
});

it('counts failures that an interceptor hides', async () => {
  const { answer } = await start();
  const answers = [];
  for (const password of ['right', 'right', 'wrong', 'right'])
    answers.push(await answer(`mutation { login(password: "${password}") }`));
  expect(answers).toEqual(['welcome', 'welcome', 'sorry', 'RATE_LIMITED']);
});

it('frees a slot after an answer, an error or a cache hit', async () => {
  const { answer, ask } = await start({ providers: [{ provide: APP_INTERCEPTOR, useValue: cache }] });
  expect((await ask('{ a: report, b: report }')).data).toEqual({ a: 'report', b: null });
  expect(await answer('{ report(broken: true) }')).toBe('INTERNAL_SERVER_ERROR');
  expect(await answer('{ report(cached: true) }')).toBe('from cache');
  expect(await answer('{ report }')).toBe('report');
});

it('runs no resolver for a client that left the queue', async () => {
  const { app, url, answer, limiter } = await start();
  const first = answer('{ queued }');
  await until(() => latch.entered === 1);
  const closed = new Promise((resolve) =>
    app.getHttpServer().once('request', (_request, response) => response.on('close', resolve)),
  );
  const client = new AbortController();
  const init = {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: '{"query":"{ queued }"}',
    signal: client.signal,
  };
  const second = fetch(`${url}/graphql`, init).catch(() => 'left');
  await until(async () => (await limiter().peek('api', { ip: '127.0.0.1' })).remaining === 8);
  client.abort();
  await Promise.all([second, closed]);
  const third = answer('{ queued }');
  latch.open();
  await until(() => latch.entered === 2);
  latch.open();
  expect([await first, await third, latch.entered]).toEqual(['done', 'done', 2]);
});

it('charges a field only for its own limits', async () => {
  const { ask } = await start({ providers: [Summaries], graphql: { fieldResolverEnhancers: ['guards'] } });
  const { data, errors } = await ask('{ books(first: 10) { title summary } }');
  expect(data.books.filter(({ title }) => title)).toHaveLength(10);
  expect(data.books.filter(({ summary }) => summary)).toHaveLength(2);
  expect(errors[0].extensions).toMatchObject({ code: 'RATE_LIMITED', 'violated-policies': ['Book.summary'] });
});

it("stops start-up when a field's limit would never run", async () => {
  await expect(start({ providers: [Summaries] })).rejects.toThrow(
    /Summaries\.summary.*fieldResolverEnhancers: \['guards'\]/,
  );
});

it("limits subscriptions by their handshake's address", async () => {
  const { url } = await start({
    graphql: { subscriptions: { 'graphql-ws': true } },
    options: { trustProxy: 'loopback' },
  });
  async function subscribe(address) {
    class Proxied extends WebSocket {
      constructor(target, protocol) {
        super(target, protocol, { headers: { 'x-forwarded-for': address } });
      }
    }
    const client = createClient({ url: `${url.replace('http', 'ws')}/graphql`, webSocketImpl: Proxied });
    afterTest(() => client.dispose());
    const { value } = await client.iterate({ query: 'subscription { ticks }' }).next();
    return value.errors?.[0].extensions.code ?? value.data.ticks;
  }
  expect([
    await subscribe('198.51.100.1'),
    await subscribe('198.51.100.1'),
    await subscribe('198.51.100.2'),
  ]).toEqual([1, 'RATE_LIMITED', 1]);
});

it('counts each failed login once by account, whether a guard or the resolver rejects it', async () => {
  const rejects = { canActivate: (context) => context.getArgByIndex(1).password !== 'guard' };
  @Resolver()
  class Logins {
    @Mutation()
    @UseGuards(rejects)
    @RateLimit(perMinute(3, { count: 'failures', by: ({ args }) => args.account }))
    signIn(@Args('password') password) {
      if (password !== 'right') throw new Error('wrong password');
      return 'welcome';
    }
  }
  const { answer } = await start({ providers: [Logins] });
  const answers = [];
  for (const password of ['right', 'guard', 'wrong', 'right', 'guard', 'right'])
    answers.push(await answer(`mutation { signIn(account: "ann", password: "${password}") }`));
  expect(answers.map((each) => each === 'RATE_LIMITED')).toEqual([false, false, false, false, false, true]);
  expect(answers[3]).toBe('welcome');
});
