import { execFileSync } from 'node:child_process';
import { ROUNDS } from '../harness/contest';
import { printHead, printRow, withSpread } from '../harness/report';

const POLICY = `{ limit: 100, window: '1m' }`;

/**
 * Each package, what an app would have loaded before it anyway, and how it makes a first limiter from the package,
 * `it`. Nest makes a module's limiter as the app starts, so those rows start and close an empty app once beforehand,
 * and then time one that has the module.
 */
const PACKAGES: [name: string, before: string, setUp: string][] = [
  ['@weirgate/core', '', `it.createLimiter({ policies: { api: ${POLICY} } }).consume('api', 'key')`],
  ['rate-limiter-flexible', '', `new it.RateLimiterMemory({ points: 100, duration: 60 }).consume('key')`],
  ['@weirgate/express', 'express', `it.rateLimit(${POLICY})`],
  ['express-rate-limit', 'express', `it.rateLimit({ limit: 100, windowMs: 60_000 })`],
  [
    '@weirgate/nestjs',
    '@nestjs/core',
    `startNest(it.RateLimitModule.forRoot({ policies: { api: ${POLICY} }, defaults: ['api'] }))`,
  ],
  [
    '@nestjs/throttler',
    '@nestjs/core',
    `startNest(it.ThrottlerModule.forRoot([{ limit: 100, ttl: 60_000 }]))`,
  ],
  ['@weirgate/client', '', `it.createPacer({ name: 'api', ...${POLICY} }).run(() => {})`],
  ['bottleneck', '', `new it({ minTime: 600 }).schedule(() => {})`],
  ['@weirgate/core/redis', 'ioredis', ''],
  ['@weirgate/core/config', '@weirgate/express', ''],
];

function timesMs([name, before, setUp]: (typeof PACKAGES)[number]): [imported: number, ready: number] {
  const script = `
    const startNest = (...imports) => require('@nestjs/core').NestFactory
      .create({ module: class App {}, imports }, { logger: false }).then((app) => app.init());
    (async () => {
      ${before && `require('${before}');`}
      ${before === '@nestjs/core' ? 'await (await startNest()).close();' : ''}
      const at = performance.now();
      const it = require('${name}');
      const imported = performance.now() - at;
      await (${setUp || 0});
      const ready = performance.now() - at;
      process.stdout.write(JSON.stringify([imported, ready]), () => process.exit());
    })();`;
  const output = execFileSync(process.execPath, ['-e', script], { cwd: __dirname, encoding: 'utf8' });
  return JSON.parse(output) as [number, number];
}

export function run(): Promise<void> {
  const rounds = Array.from({ length: ROUNDS }, () => PACKAGES.map(timesMs));
  printHead('Start-up, in milliseconds', 'Package', 'Already loaded', 'Import', 'Import and first limiter');
  PACKAGES.forEach(([name, before, setUp], index) => {
    const column = (figure: number) => withSpread(rounds.map((round) => round[index][figure]));
    printRow(name, before, column(0), setUp && column(1));
  });
  return Promise.resolve();
}
