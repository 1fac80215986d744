import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from '../support/ports';
import { startServer } from '../support/processes';
import { findProgram } from '../support/programs';
import { expressPlatform } from './apps/express';
import { open, until, useApps, withApi } from './harness';

const start = useApps(expressPlatform(require('express')));

async function startNginx(upstreamPort: number) {
  const port = await freePort();
  const scratch = mkdtempSync(join(tmpdir(), 'weirgate-nginx-'));
  const folders = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
    (name) => `${name}_temp_path ${scratch};`,
  );
  writeFileSync(
    join(scratch, 'nginx.conf'),
    `daemon off; master_process off; pid ${scratch}/pid; events {}
    http {
      access_log off; ${folders.join(' ')}
      upstream app { server 127.0.0.1:${upstreamPort}; keepalive 1; }
      server {
        listen 127.0.0.1:${port};
        location / {
          proxy_pass http://app;
          proxy_http_version 1.1;
          proxy_set_header Connection "";
          proxy_set_header X-Forwarded-For $proxy_add_x_forwarded_for;
          proxy_set_header X-Real-IP $remote_addr;
        }
      }
    }`,
  );
  const { stop } = await startServer(
    findProgram('nginx'),
    ['-e', 'stderr', '-p', scratch, '-c', 'nginx.conf'],
    { scratch },
  );
  return { port, stop };
}

test.each([{ trustProxy: '127.0.0.1' }, { trustProxy: 1 }, { trustProxy: 1, clientIpHeader: 'x-real-ip' }])(
  'behind nginx with %j, each client is keyed on its own address, whatever it claims',
  async (proxyOptions) => {
    const app = await start(withApi({}, proxyOptions));
    const keys: string[] = [];
    for (const event of ['allowed', 'refused'] as const)
      app.limiter.on(event, ({ key }) => keys.push(key.id));
    const { port, stop } = await startNginx(app.to.port!);
    const send = async (localAddress: string, line: string, headers = {}) =>
      (await open({ host: '127.0.0.1', port, localAddress }, line, headers).reply).status;
    try {
      await until(() => send('127.0.0.1', 'GET /healthz'));
      const forged = { 'x-forwarded-for': '192.0.2.1', 'x-real-ip': '192.0.2.1' };
      const statuses = [
        await send('127.0.0.2', 'GET /'),
        await send('127.0.0.2', 'GET /', forged),
        await send('127.0.0.3', 'GET /'),
      ];
      expect(statuses).toEqual([200, 429, 200]);
      expect(keys).toEqual(['127.0.0.2', '127.0.0.2', '127.0.0.3']);
    } finally {
      await stop();
    }
  },
  300_000,
);
