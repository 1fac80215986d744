import { execFileSync } from 'node:child_process';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { freePort } from './ports';
import { startRedis } from './redis';

/** A Redis that takes TLS on a second port, with a certificate made for this run. Needs `openssl`. */
export async function startTlsRedis() {
  const folder = mkdtempSync(join(tmpdir(), 'weirgate-tls-'));
  const [key, certificate] = [join(folder, 'key.pem'), join(folder, 'certificate.pem')];
  const request =
    'req -x509 -newkey rsa:2048 -nodes -days 1 -subj /CN=test -addext subjectAltName=IP:127.0.0.1';
  execFileSync('openssl', [...request.split(' '), '-keyout', key, '-out', certificate], { stdio: 'pipe' });
  const port = await freePort();
  const files = ['--tls-key-file', key, '--tls-cert-file', certificate, '--tls-ca-cert-file', certificate];
  const server = await startRedis({
    args: ['--tls-port', String(port), '--tls-auth-clients', 'no', ...files],
  });
  return {
    url: `rediss://127.0.0.1:${port}`,
    pid: server.pid,
    certificateFile: certificate,
    ca: readFileSync(certificate),
    async stop() {
      await server.stop();
      rmSync(folder, { recursive: true });
    },
  };
}
