import { execFileSync } from 'node:child_process';
import { existsSync, mkdtempSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { freePort } from '../../../test/support/ports';
import { startServer, type Server } from '../../../test/support/processes';
import { findProgram } from '../../../test/support/programs';
import { startRedis, type RedisServer } from '../../../test/support/redis';
import { startTemplate } from '../../../test/support/templates';

const fleet = resolve(__dirname, '..');

let services: any;
let redis: RedisServer;
let url: string;
const servers: Server[] = [];

/** The example's own configuration, with loopback for its addresses and a scratch folder for nginx's files. */
async function startNginx(upstreamPorts: number[]) {
  const port = await freePort();
  const scratch = mkdtempSync(join(tmpdir(), 'weirgate-nginx-'));
  const paths = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${name};`,
  );
  const config = readFileSync(join(fleet, 'nginx.conf'), 'utf8')
    .replace('server api:3000;', upstreamPorts.map((each) => `server 127.0.0.1:${each};`).join(' '))
    .replace('listen 8080;', `listen 127.0.0.1:${port};`)
    .replace('http {', `http { access_log off; ${paths.join(' ')}`);
  writeFileSync(join(scratch, 'nginx.conf'), `daemon off; pid nginx.pid; error_log stderr notice; ${config}`);
  const args = ['-p', scratch, '-e', 'stderr', '-c', 'nginx.conf'];
  execFileSync(findProgram('nginx'), ['-t', ...args], { stdio: 'pipe' });
  servers.push(await startServer(findProgram('nginx'), args, { ready: /start worker process/, scratch }));
  return `http://127.0.0.1:${port}`;
}

beforeAll(async () => {
  const config = execFileSync(findProgram('docker-compose'), ['config', '--format', 'json'], { cwd: fleet });
  ({ services } = JSON.parse(String(config)));
  redis = await startRedis({ args: services.redis.command });
  const ports = [];
  for (let replica = 0; replica < services.api.deploy.replicas; replica++) {
    const instance = await startTemplate('express-gateway', {
      ...services.api.environment,
      REDIS_URL: redis.url,
    });
    servers.push(instance);
    ports.push(instance.port);
  }
  url = await startNginx(ports);
}, 300_000);

afterAll(() => Promise.all([redis, ...servers].map((server) => server?.stop())));

test('the Compose file names files that exist, and publishes only nginx, on loopback', () => {
  expect(existsSync(resolve(services.api.build.context, services.api.build.dockerfile))).toBe(true);
  expect(existsSync(services.nginx.volumes[0].source)).toBe(true);
  expect(Object.values<any>(services).flatMap(({ ports = [] }) => ports)).toEqual([
    expect.objectContaining({ host_ip: '127.0.0.1', target: 8080 }),
  ]);
});

test('three instances share one budget, whatever address the client claims', async () => {
  const replies = [];
  for (let call = 1; call <= 6; call++) {
    replies.push(await fetch(`${url}/search`, { headers: { 'x-forwarded-for': `203.0.113.${call}` } }));
  }
  expect(replies.map(({ status }) => status)).toEqual([200, 200, 200, 200, 429, 429]);
  expect(new Set(replies.map(({ headers }) => headers.get('x-instance'))).size).toBe(3);
});

test('with Redis stopped, the fleet still limits and logins fail closed', async () => {
  await redis.stop();
  const statuses = new Set();
  for (let call = 0; call < 90; call++) statuses.add((await fetch(`${url}/items`)).status);
  expect(statuses).toEqual(new Set([200, 429]));
  expect((await fetch(`${url}/login`, { method: 'POST' })).status).toBe(503);
});
