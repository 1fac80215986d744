import { compileExemptions, compileRoutes, pathOf } from '@weirgate/core/http';

function costOf(routes: any, line: string) {
  const [method, target] = line.split(' ');
  return compileRoutes(routes).match(method, pathOf(target))?.cost;
}

test.each([
  ['/users/:id', ['/users/1', '/USERS/a%20b/'], ['/users', '/users/', '/users/1/x', '/usersx/1']],
  ['/users/:id?', ['/users', '/users/1'], ['/users/1/x']],
  ['/users{/:id}', ['/users', '/users/1'], ['/users/1/x']],
  ['/report{.:format}', ['/report', '/report.csv'], ['/reports']],
  ['/files/:name.json', ['/files/a.b.json'], ['/files/a.xml']],
  ['/flights/:from-:to', ['/flights/a-b'], ['/flights']],
  ['/files/*', ['/files/', '/files/a/b'], ['/files', '/filesx']],
  ['/files/*path', ['/files/a/b'], ['/files']],
  ['/files{/*path}', ['/files', '/files/a/b'], ['/filesx']],
  ['*', ['/', '/a/b'], []],
  ['/', ['/', 'http://localhost', '/?a'], ['/a']],
  ['/café', ['/caf%C3%A9', '/CAF%c3%89'], ['/cafe']],
  ['/jobs\\:run', ['/jobs:run'], ['/jobs:stop']],
  ['/bad/:id', ['/bad/%zz'], ['/%zz/1']],
])('the pattern %s', (pattern, matching, others) => {
  const matched = [...matching, ...others].filter((path) => costOf({ [pattern]: 5 }, `GET ${path}`) === 5);
  expect(matched).toEqual(matching);
});

test('the narrowest pattern wins, in any order', () => {
  const entries = Object.entries({
    '/u/*': 2,
    '/u/:id': 3,
    'GET /u/:id': 4,
    '/u/me': 5,
    '/u/:id/posts': 6,
    'HEAD /u/me': 7,
  });
  const lines = ['GET /u/1/x', 'POST /u/1', 'HEAD /u/1', 'GET /u/me', 'GET /u/me/posts', 'HEAD /u/me'];
  for (const order of [entries, [...entries].reverse()]) {
    expect(lines.map((line) => costOf(Object.fromEntries(order), line))).toEqual([2, 3, 4, 5, 6, 7]);
  }
});

test('a spelling that routers disagree about is never the cheaper one', () => {
  const routes = { '/status': 0, '/:page': 9, '/free/:id': 0 };
  expect(['/status', '/%73tatus', '/free/a%20b'].map((path) => costOf(routes, `GET ${path}`))).toEqual([
    0, 9, 0,
  ]);
  expect(costOf({ '/status': 0 }, 'GET //status')).toBeUndefined();
});

test('of a whole path and one below a mount, the narrower match wins', () => {
  const table = compileRoutes({ '/*': 1, '/search': 5, '/api/search/all': 9, '/:a/all': 2 });
  expect(table.match('GET', ['/api/search', '/search'])?.cost).toBe(5);
  expect(table.match('GET', ['/api/search/all', '/search/all'])?.cost).toBe(9);
});

test('finds each of 1,000 routes', () => {
  const costs = Array.from({ length: 1000 }, (_, index) => index);
  const table = compileRoutes(Object.fromEntries(costs.map((cost) => [`GET /v1/r${cost}/:id`, cost])));
  expect(costs.map((cost) => table.match('GET', `/v1/r${cost}/7`)?.cost)).toEqual(costs);
});

test.each([
  [{ search: 5 }, /expected a route such as/],
  [{ 'GTE /search': 5 }, /not an HTTP method/],
  [{ '/search?q=1': 5 }, /no query or regular expression/],
  [{ '/u/:id(\\d+)': 5 }, /no query or regular expression/],
  [{ '/a/*/b': 5 }, /a last \*/],
  [{ '/u/{id}': 5 }, /write a parameter as :name/],
  [{ '/u/:a': 1, '/U/:b/': 2 }, /same requests as '\/u\/:a'/],
  [{ '/a': 1.5 }, /routes\.\/a: expected a whole number/],
  [{ '/a': { cost: 1, priorty: 'low' } }, /Did you mean "priority"/],
  [['/a'], /expected costs by route/],
])('refuses %j', (routes: any, message) => {
  expect(() => compileRoutes(routes)).toThrow(message);
});

test('an exempt pattern matches only what was written', () => {
  const isExempt = compileExemptions(['/hooks/:id', '/public/*', 'GET /metrics']);
  const exempt = ['/hooks/1', '/hooks/1/', '/public/', '/public/a/b', '/metrics'];
  const others = ['/hooks', '/hooks/', '/hooks/1/x', '/hooks/..', '/public', '/public/a/../../x', '/Metrics'];
  expect([...exempt, ...others].filter((path) => isExempt('GET', path))).toEqual(exempt);
  expect([isExempt('GET', '/metrics', '/metrics'), isExempt('GET', '/metrics', '/:page')]).toEqual([
    false,
    true,
  ]);
});
