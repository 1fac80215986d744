import { mkdtempSync, rmSync } from 'node:fs';
import { Agent } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import type { AppSpec } from '../apps/types';
import { open, withApi, type Start } from '../harness';

const from = (chain: string | string[]) => ({ 'x-forwarded-for': chain });

export function addresses(start: Start) {
  /** An app that tells which address each request was counted under. */
  async function startCounting(spec: AppSpec, listen?: Parameters<Start>[2]) {
    const app = await start(withApi({ limit: 1000 }, spec), 'memory', listen);
    let key: string;
    app.limiter.on('allowed', (event) => (key = event.key.id));
    async function keyFor(headers = {}, to: object = app.to) {
      expect((await open(to, 'GET /', headers).reply).status).toBe(200);
      return key;
    }
    return { ...app, keyFor };
  }

  test('walks X-Forwarded-For from the right, and compares addresses as bits', async () => {
    const { keyFor } = await startCounting({ trustProxy: 'loopback, 10.0.0.0/8' });
    const expected = {
      '1.1.1.1, 198.51.100.9': '198.51.100.9',
      '2.2.2.2, 198.51.100.9, 10.0.0.7': '198.51.100.9',
      '10.0.0.3, 10.0.0.7': '10.0.0.3',
      '203.0.113.7:50001': '203.0.113.7',
      '::ffff:192.0.2.1': '192.0.2.1',
      '::FFFF:c000:202': '192.0.2.2',
      '64:ff9b::192.0.2.3': '192.0.2.3',
      '198.51.100.9, ::ffff:10.0.0.7': '198.51.100.9',
      '2001:db8:0:1::1': '2001:db8::/56',
      '[2001:DB8:0:ff::2]:443': '2001:db8::/56',
      '2001:db8:0:100::1%eth0': '2001:db8:0:100::/56',
      '198.51.100.9 ,, ': '198.51.100.9',
    };
    for (const [chain, key] of Object.entries(expected))
      expect([chain, await keyFor(from(chain))]).toEqual([chain, key]);
    expect(await keyFor(from(['1.1.1.1', '198.51.100.9']))).toBe('198.51.100.9');
  });

  test('a hop that is no address keys on the last trusted one', async () => {
    const { keyFor } = await startCounting({ trustProxy: ['loopback', 'private'] });
    for (const junk of [
      'junk',
      'unknown',
      '',
      ',,,',
      '1.2.3',
      '010.0.0.1',
      '999.1.1.1',
      '{a}',
      'é',
      'x'.repeat(8000),
    ]) {
      expect(await keyFor(from(junk))).toBe('127.0.0.1');
    }
    expect(await keyFor(from('1.1.1.1, junk, 10.0.0.7'))).toBe('10.0.0.7');
  });

  test('reads no more than 32 hops', async () => {
    const { keyFor } = await startCounting({ trustProxy: 'loopback, private' });
    expect(await keyFor(from(`198.51.100.9${',10.0.0.7'.repeat(31)}`))).toBe('198.51.100.9');
    expect(await keyFor(from(`198.51.100.9${',10.0.0.7'.repeat(1000)}`))).toBe('10.0.0.7');
  });

  test.each([2, '2'])('takes the hop count %p', async (trustProxy) => {
    const { keyFor } = await startCounting({ trustProxy });
    expect(await keyFor(from('1.1.1.1, 198.51.100.9, 203.0.113.1'))).toBe('198.51.100.9');
    expect(await keyFor(from('203.0.113.1'))).toBe('203.0.113.1');
  });

  test('ignores the header from an untrusted peer, and warns once', async () => {
    const app = await start(withApi({}));
    expect([await app.status('GET /', from('1.1.1.1')), await app.status('GET /', from('2.2.2.2'))]).toEqual([
      200, 429,
    ]);
    expect(app.warnings).toEqual(['WEIRGATE_FORWARDING_IGNORED']);
  });

  test('warns when a private hop is taken for the client, or another header is the one in use', async () => {
    for (const headers of [from('198.51.100.9, 10.0.0.7'), { forwarded: 'for=198.51.100.9' }]) {
      const app = await startCounting({ trustProxy: 1 });
      await app.keyFor(from('1.1.1.1, 198.51.100.9'));
      expect(app.warnings).toEqual([]);
      await app.keyFor(headers);
      expect(app.warnings).toEqual(['WEIRGATE_FORWARDING_IGNORED']);
    }
  });

  test.each(['loopback', ['127.0.0.1'], (address: string) => address === '127.0.0.1'].map((each) => [each]))(
    "follows the framework's setting %p",
    async (frameworkTrust) => {
      const app = await startCounting({ frameworkTrust });
      expect(await app.keyFor(from('1.1.1.1, 198.51.100.9'))).toBe('198.51.100.9');
      expect(app.warnings).toEqual([]);
    },
  );

  test("reads the framework's trust of everything as private hops, with a warning", async () => {
    const app = await startCounting({ frameworkTrust: true });
    expect(await app.keyFor(from('1.1.1.1, 198.51.100.9, 10.0.0.7'))).toBe('198.51.100.9');
    expect(await app.keyFor(from('2.2.2.2, 198.51.100.9'))).toBe('198.51.100.9');
    expect(app.warnings).toEqual(['WEIRGATE_TRUSTS_EVERY_PROXY']);
  });

  test("trustProxy: false overrules the framework's setting", async () => {
    const app = await startCounting({ frameworkTrust: true, trustProxy: false });
    expect(await app.keyFor(from('1.1.1.1'))).toBe('127.0.0.1');
    expect(app.warnings).toEqual([]);
  });

  test('reads Forwarded, where quoted text hides nothing and forges nothing', async () => {
    const { keyFor } = await startCounting({ trustProxy: 'loopback, private', clientIpHeader: 'Forwarded' });
    const expected = {
      'for=1.1.1.1, For=198.51.100.9;proto=https, by=10.0.0.1;for=10.0.0.7': '198.51.100.9',
      'for="[2001:db8::1]:4711"': '2001:db8::/56',
      'for="1.1.1.1, for=198.51.100.9': '198.51.100.9',
      'host="a,for=1.1.1.1;";for=198.51.100.9': '198.51.100.9',
      'for=198.51.100.9;host="\\",for=1.1.1.1;x=\\""': '198.51.100.9',
      'for=1.1.1.1, for=_hidden': '127.0.0.1',
      'for=1.1.1.1, proto=https': '127.0.0.1',
      'for=1.1.1.1;for=2.2.2.2': '127.0.0.1',
    };
    for (const [forwarded, key] of Object.entries(expected)) {
      expect([forwarded, await keyFor({ forwarded, ...from('3.3.3.3') })]).toEqual([forwarded, key]);
    }
  });

  test("takes a CDN's header from trusted peers only", async () => {
    const behind = await startCounting({ trustProxy: 'loopback', clientIpHeader: 'CF-Connecting-IP' });
    expect(await behind.keyFor({ 'cf-connecting-ip': '198.51.100.9', ...from('1.1.1.1') })).toBe(
      '198.51.100.9',
    );
    expect(await behind.keyFor({ 'cf-connecting-ip': ['1.1.1.1', '2.2.2.2'] })).toBe('127.0.0.1');
    const direct = await startCounting({ trustProxy: '10.0.0.0/8', clientIpHeader: 'cf-connecting-ip' });
    expect(await direct.keyFor({ 'cf-connecting-ip': '198.51.100.9' })).toBe('127.0.0.1');
  });

  test('tells apart the clients that share one proxy connection', async () => {
    const app = await startCounting({ trustProxy: 'loopback' });
    let connections = 0;
    app.server.on('connection', () => connections++);
    const to = { ...app.to, agent: new Agent({ keepAlive: true, maxSockets: 1 }) };
    const keys = [];
    for (const headers of [from('1.1.1.1'), from('2.2.2.2'), {}, from('2.2.2.2')])
      keys.push(await app.keyFor(headers, to));
    expect([connections, keys]).toEqual([1, ['1.1.1.1', '2.2.2.2', '127.0.0.1', '2.2.2.2']]);
  });

  test('counts a peer on a Unix socket as loopback', async () => {
    const folder = mkdtempSync(join(tmpdir(), 'weirgate-'));
    const { keyFor } = await startCounting({ trustProxy: 'loopback' }, { path: join(folder, 'app.sock') });
    expect([await keyFor(), await keyFor(from('198.51.100.9'))]).toEqual(['127.0.0.1', '198.51.100.9']);
    rmSync(folder, { recursive: true });
  });

  test('groups IPv6 by ipv6Prefix, and reset finds the same key', async () => {
    const app = await start(withApi({}, { trustProxy: 1, ipv6Prefix: 64 }));
    const statuses = [];
    for (const ip of ['2001:db8:0:1::1', '2001:db8:0:1::2', '2001:db8:0:2::1'])
      statuses.push(await app.status('GET /', from(ip)));
    expect(statuses).toEqual([200, 429, 200]);
    await app.limiter.reset('api', { ip: '2001:db8:0:1::99' });
    expect(await app.status('GET /', from('2001:db8:0:1::1'))).toBe(200);
  });
}
