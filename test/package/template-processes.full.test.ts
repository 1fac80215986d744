// What a template's own test cannot show: start-up, Redis, a changed file and shutdown, in a real process.
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { startRedis } from '../support/redis';
import { startTemplate } from '../support/templates';

jest.setTimeout(120_000);

const cleanUps: (() => unknown)[] = [];
afterEach(() => Promise.all(cleanUps.splice(0).map((cleanUp) => cleanUp())));

async function stopLater<Running extends { stop: () => unknown }>(starting: Promise<Running>) {
  const running = await starting;
  cleanUps.push(running.stop);
  return running;
}

async function until(condition: () => unknown) {
  const deadline = Date.now() + 30_000;
  while (!(await condition())) {
    if (Date.now() > deadline) throw new Error(`Still false: ${condition}`);
    await sleep(10);
  }
}

describe.each(['express-gateway', 'nestjs-api'])('%s', (name) => {
  test('on SIGTERM it finishes an export and ends, and what was spent outlives it in Redis', async () => {
    const redis = await stopLater(startRedis());
    const client = new Redis(redis.url);
    const first = await stopLater(startTemplate(name, { REDIS_URL: redis.url }));
    const exporting = fetch(`${first.url}/exports`, { method: 'POST' });
    await until(async () => (await client.keys('*exports*')).length > 0).finally(() => client.disconnect());
    process.kill(first.pid, 'SIGTERM');
    expect(await (await exporting).text()).toContain('weir');
    // Nest ends by raising the signal again, which leaves no exit code.
    expect(await first.exited).toBe(name === 'nestjs-api' ? null : 0);

    const second = await stopLater(startTemplate(name, { REDIS_URL: redis.url }));
    expect((await fetch(`${second.url}/exports`, { method: 'POST' })).status).toBe(429);
  });

  test('with Redis down it starts and serves, and logins fail closed', async () => {
    const redis = await startRedis();
    await redis.stop();
    const { url } = await stopLater(startTemplate(name, { REDIS_URL: redis.url }));
    expect((await fetch(`${url}/items`)).status).toBe(200);
    expect((await fetch(`${url}/login`, { method: 'POST' })).status).toBe(503);
  });

  test('a missing Redis password stops start-up', async () => {
    const redis = await stopLater(startRedis({ args: ['--requirepass', 'secret'] }));
    await expect(stopLater(startTemplate(name, { REDIS_URL: redis.url }))).rejects.toThrow(
      /code 1 [^]*WEIRGATE_/,
    );
  });

  test('a changed plan applies without a restart, and a mistake stops the next start at its line', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'weirgate-limits-'));
    cleanUps.push(() => rmSync(folder, { recursive: true }));
    const LIMITS_FILE = join(folder, 'limits.yaml');
    const limits = readFileSync(resolve(__dirname, '../../examples', name, 'limits.yaml'), 'utf8');
    writeFileSync(LIMITS_FILE, limits);
    const { url, output } = await stopLater(startTemplate(name, { LIMITS_FILE }));

    writeFileSync(LIMITS_FILE, limits.replace('free: { limit: 30,', 'free: { limit: 45,'));
    await until(() => output().includes('WEIRGATE_RELOADED'));
    expect((await fetch(`${url}/items`)).headers.get('ratelimit-policy')).toContain('"api";q=45;');

    writeFileSync(LIMITS_FILE, limits.replace('window: 1m', 'window: 60'));
    await expect(stopLater(startTemplate(name, { LIMITS_FILE }))).rejects.toThrow(
      /limits\.yaml:9:\d+: policies\.edge\.window/,
    );
  });
});
