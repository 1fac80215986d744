import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import { freePort } from '../../../test/support/ports';
import { startServer } from '../../../test/support/processes';
import { findProgram } from '../../../test/support/programs';
import { perMinute, replayTools } from './sample-logs';

const { file, replay } = replayTools();

const nginxConfig = (folder: string, port: number) => `
daemon off;
master_process off;
pid ${folder}/nginx.pid;
error_log stderr notice;
events {}
http {
  ${['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map((name) => `${name}_temp_path ${folder};`).join(' ')}
  log_format main '$remote_addr - $remote_user [$time_local] "$request" $status $body_bytes_sent '
                  '"$http_referer" "$http_user_agent" "$http_x_forwarded_for"';
  log_format json escape=json '{"time":"$time_iso8601","remote_addr":"$remote_addr","request":"$request",'
                  '"status":"$status","http_x_forwarded_for":"$http_x_forwarded_for"}';
  server {
    listen 127.0.0.1:${port};
    access_log ${folder}/main.log main;
    access_log ${folder}/json.log json;
    return 200;
  }
}`;

const get = (target: string, client: string) =>
  `GET ${target} HTTP/1.0\r\nUser-Agent: a "quoted" \\ agent\r\nX-Forwarded-For: ${client}\r\n\r\n`;

test('reads what a real nginx writes, as text and as JSON', async () => {
  const folder = dirname(file('main.log'));
  const port = await freePort();
  const args = ['-e', 'stderr', '-p', folder, '-c', file('nginx.conf', nginxConfig(folder, port))];
  const nginx = await startServer(findProgram('nginx'), args, {
    ready: /nginx\/\d/,
    env: { TZ: 'XST-5:30' },
  });
  const startedMs = Date.now();
  try {
    for (const request of [
      ...['/a"b', '/caf\u00e9', 'http://example.com/c'].map((target) => get(target, '203.0.113.1')),
      get('/', '2001:db8::1'),
      get('/healthz', '203.0.113.1'),
      '\x16\x03\x01\r\n\r\n',
    ]) {
      await once(connect(port, '127.0.0.1').end(request).resume(), 'close');
    }
  } finally {
    await nginx.stop();
  }

  const config = { policies: { api: perMinute(2) }, trustProxy: 'loopback' };
  for (const name of ['main.log', 'json.log']) {
    const result = await replay(readFileSync(`${folder}/${name}`), config);
    expect(result).toMatchObject({ requests: 6, unreadable: 0, malformed: 1, exempt: 1, refused: 1 });
    expect(result.clients).toMatchObject([{ client: '203.0.113.1', route: 'GET /c' }]);
    expect(Math.abs(Date.parse(result.from) - startedMs)).toBeLessThan(60_000);
  }
});
