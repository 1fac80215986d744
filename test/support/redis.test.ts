import { execFileSync } from 'node:child_process';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { startServer } from './processes';
import { findProgram } from './programs';
import { startRedis } from './redis';

const ping = (port: number) =>
  execFileSync(findProgram('redis-cli'), ['-p', String(port), 'ping'], { encoding: 'utf8', stdio: 'pipe' });

test('a server takes arguments, stops even when paused, and starts again empty on its port', async () => {
  const first = await startRedis({ args: ['--maxmemory', '8mb'] });
  const client = new Redis(first.url);
  expect(await client.info('server')).toContain(`process_id:${first.pid}\r`);
  expect(await client.config('GET', 'maxmemory')).toEqual(['maxmemory', '8388608']);
  await client.set('key', 1);
  client.disconnect();
  process.kill(first.pid, 'SIGSTOP');
  await first.stop();
  await first.stop();

  const second = await startRedis({ port: first.port });
  const again = new Redis(second.url);
  expect(await again.dbsize()).toBe(0);
  again.disconnect();
  await second.stop();
  expect(() => ping(first.port)).toThrow(/refused/);
});

test("a server that cannot start fails with the server's own words", async () => {
  await expect(startRedis({ args: ['--no-such-option', '1'] })).rejects.toThrow(/Bad directive/);
});

test('a server ends when the process that started it is killed', async () => {
  const script = `require('./redis').startRedis().then(({ port }) => {
    console.log('port ' + port + '.');
    setInterval(() => {}, 1000);
  })`;
  const owner = await startServer(process.execPath, ['-r', 'ts-node/register/transpile-only', '-e', script], {
    cwd: __dirname,
    ready: /port \d+\./,
  });
  const port = Number(/port (\d+)/.exec(owner.output())![1]);
  expect(ping(port)).toBe('PONG\n');
  await owner.stop();
  await expect(async () => {
    for (let attempt = 0; attempt < 200; attempt++) await sleep(50, ping(port));
  }).rejects.toThrow(/refused|closed|reset/);
});
