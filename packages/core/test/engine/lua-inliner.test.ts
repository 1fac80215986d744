// Inlining puts a callee's names beside its caller's. A script must still mean the same, or stop the build.
import { Redis } from 'ioredis';
import { startRedis } from '../../../../test/support/redis';
import { createInliner } from '../../scripts/lua-inliner.cjs';
import { toLua } from '../../scripts/to-lua.cjs';

let server;
let redis;
beforeAll(async () => {
  server = await startRedis();
  redis = new Redis(server.url);
});
afterAll(() => {
  redis.disconnect();
  return server.stop();
});

const script = (functions, body) =>
  `${functions}
  function main(): unknown {
    const [first, second] = string.byte('ab', 1, 2);
    ${body}
  }
  const reply = main();`;

test.each([
  [
    'a callee unpacks into the name of its argument',
    `function f(given: number) { const [first] = string.byte('z', 1, 1); return [given, first]; }`,
    'return f(first);',
    [97, 122],
  ],
  [
    'a callee has a variable with the name of its argument',
    'function f(given: number) { let first = 1; first += given; return first; }',
    'return f(first);',
    98,
  ],
  [
    'a callee counts with the name of its argument',
    'function f(given: number) { let sum = 0; for (const first of $range(1, 2)) sum += given + first; return sum; }',
    'return f(first);',
    197,
  ],
  [
    'a block reuses the name that a constant was copied from',
    '',
    `const kept = first; { const [first] = string.byte('z', 1, 1); return [kept, first]; }`,
    [97, 122],
  ],
  [
    'a parameter becomes a field',
    'function f(first: number) { const box = { first: first }; return box.first; }',
    'return f(second);',
    98,
  ],
])('%s', async (_, functions, body, expected) => {
  for (const plugins of [[], [createInliner()]])
    expect(await redis.eval(toLua(script(functions, body), plugins), 0)).toEqual(expected);
});

test.each([
  ['it is in a loop', 'function f() { for (const n of $range(1, 2)) return n; return 0; }', 'return f();'],
  ['write it as "first: first"', 'function f(first: number) { return { first }; }', 'return f(second);'],
  ['write it as "SIZE: SIZE"', 'const SIZE = 3;', 'return { SIZE };'],
  [
    'could hide those it reads',
    'function f(ask: () => number) { let first = 1; first += ask(); return first; }',
    'return f(() => first);',
  ],
])('the build stops with: %s', (message, functions, body) => {
  expect(() => toLua(script(functions, body), [createInliner()])).toThrow(message);
});
