import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { ConfigError } from '@weirgate/core';
import { loadConfig } from '@weirgate/core/config';
import { scratchFolder } from './files';

const { folder, save } = scratchFolder();
const sample = join(__dirname, 'limits.yaml');
const text = readFileSync(sample, 'utf8');
const API = 'policies:\n  api: { limit: 5, window: 1m }\n';
const load = (content, name = 'limits.yaml') => loadConfig(save(name, content));

test('reads a file into the plain options that code takes', () => {
  expect(loadConfig(sample)).toEqual({
    policies: {
      edge: { algorithm: 'sliding-window', limit: 6000, window: '1m', by: 'ip' },
      api: {
        by: 'client',
        window: '10s',
        defaultPlan: 'free',
        warnAt: 0.9,
        plans: {
          free: { limit: 60, capacity: 20 },
          pro: { limit: 5000, window: '1h' },
          enterprise: 'unlimited',
        },
      },
      login: {
        algorithm: 'sliding-log',
        limit: 5,
        window: '15m',
        by: 'ip',
        count: 'failures',
        lockout: { base: '1m', max: '1d' },
      },
    },
    edge: ['edge'],
    defaults: ['api'],
    routes: { 'GET /search': 5, 'POST /exports/:id': { api: 20 } },
    exempt: ['/metrics'],
    healthChecks: true,
    allow: ['10.1.0.0/16'],
    deny: ['203.0.113.0/24', { user: 'mallory' }],
    trustProxy: 1,
    ipv6Prefix: 64,
    headers: ['ietf', 'legacy'],
  });
  expect(loadConfig(pathToFileURL(sample))).toEqual(loadConfig(sample));
});

describe('a file as people save it gives the same result', () => {
  test.each([
    ['a byte-order mark', `\ufeff${text}`],
    ['CRLF', text.replaceAll('\n', '\r\n')],
    ['CR', text.replaceAll('\n', '\r')],
    ['comments', text.replaceAll('\n', ' # why\n')],
    ['document markers', `---\n${text}---\n`],
    ['spelled-out durations', text.replace('10s', '10 s').replaceAll(' 1m', ' 1 minute').replace('1h', '1H')],
    ['quoted numbers', text.replace(/: ([\d.]+)(?=[,\s])/g, ': "$1"')],
    ['digit groups', text.replace('6000', '6_000')],
    ['one name instead of a list', text.replace('[edge]', 'edge').replace('[api]', 'api')],
    ['a schema reference', `$schema: ./schema.json\n${text}`],
  ])('%s', (_, content) => {
    expect(content).not.toBe(text);
    expect(load(content)).toEqual(loadConfig(sample));
  });

  test.each([0, 2, '\t'])('JSON indented by %p, with a mark and CRLF', (indent) => {
    const json = JSON.stringify(loadConfig(sample), null, indent).replaceAll('\n', '\r\n');
    expect(load(`\ufeff${json}`, 'limits.json')).toEqual(loadConfig(sample));
  });
});

test('a list whose entries are all commented out is left out', () => {
  expect(load(`${API}deny:\n  # - 192.0.2.1\n`)).toEqual(load(API));
});

test('ids and names that look like numbers stay as typed', () => {
  const { deny, policies } = load(
    'policies:\n  1.10: { by: user, window: 1m, defaultPlan: 007, plans: { 007: { limit: 1 } } }\n' +
      'deny: [user: 1234567890123456789, tenant: 007, apiKey: 12e3]\n',
  );
  expect(deny).toEqual([{ user: '1234567890123456789' }, { tenant: '007' }, { apiKey: '12e3' }]);
  expect(policies['1.10']).toMatchObject({ defaultPlan: '007', plans: { '007': { limit: 1 } } });
});

test('anchors and merges work, also when used hundreds of times', () => {
  const copies = Array.from({ length: 300 }, (_, i) => `  p${i}: { <<: *base, limit: ${i} }\n`);
  const { policies } = load(`policies:\n  base: &base { limit: 5, window: 1m }\n${copies.join('')}`);
  expect(policies.p299).toEqual({ limit: 299, window: '1m' });
});

describe('an error gives the file, the line, the path and the fix', () => {
  const policy = (lines) => `policies:\n  api:\n${lines.map((line) => `    ${line}\n`).join('')}`;
  test.each([
    [policy(['limt: 5', 'window: 1m']), ':3:5: policies.api.limt: unknown option. Did you mean "limit"?'],
    [
      policy(['limit: 5', 'window: 60']),
      ":4:5: policies.api.window: 60 has no unit, so it is ambiguous. Write '60s'",
    ],
    [policy(['limit: 5', 'window: 1m', 'limit: 6']), ':5:5: policies.api.limit: this name is given twice'],
    [policy(['limit: 1.000', 'window: 1m']), ':3:12: policies.api.limit: 1.000 is ambiguous'],
    [policy(['limit: 5']), ':2:3: policies.api.window: '],
    [
      policy(['limit: 5', 'window: 1m', 'lease: 1s']),
      ":5:5: policies.api.lease: 'token-bucket' has no such option",
    ],
    [policy(['limit: !env LIMIT']), ':3:12: this is not valid YAML. Unresolved tag: !env'],
    [
      'policies:\n\tapi: {}\n',
      ':2:1: this is not valid YAML. Tabs are not allowed as indentation. Indent with spaces',
    ],
    [`${API}trustproxy: 1\n`, ':3:1: trustproxy: unknown option. Did you mean "trustProxy"?'],
    [`${API}store: redis://localhost\n`, ':3:1: store: unknown option. This one is set in code'],
    [
      `${API}defaults:\n  - api\n  - apu\n`,
      ':5:5: defaults.1: there is no policy "apu". Did you mean "api"?',
    ],
    [`${API}routes:\n  GET /a: { apu: 2 }\n`, ':4:13: routes.GET /a.apu: '],
    [`${API}routes:\n  GET /a: 1\n  search: 2\n`, ':5:3: routes.search: '],
    [`${API}deny:\n  - 10.0.0.0/8\n  - 10.0.0.0/99\n`, ':5:5: deny.1: '],
    [`${API}trustProxy:\n  - privat\n`, ': trustProxy'],
    [`${API}healthChecks: no\n`, ':3:1: healthChecks: expected true or false'],
    [`${API}---\n${API}`, ':3:1: a second YAML document'],
    [`${API}deny: *nowhere\n`, 'Check the anchors'],
    [policy(['limit:\u00a05', 'window: 1m']), 'This line holds a no-break space'],
    ['routes: {}\n', ':1:1: policies: this option is required'],
    ['- api\n', ':1:1: expected options'],
    ['# nothing\n', ': the file is empty'],
  ])('%j', (content, message) => {
    expect(() => load(content)).toThrow(join(folder, 'limits.yaml'));
    expect(() => load(content)).toThrow(message);
  });

  test('in JSON too, and as fields and in the stack', () => {
    const file = save('twice.json', '{\n  "policies": {},\n  "policies": {}\n}');
    const stack = expect.stringContaining('twice.json:3:3');
    const fields = { file, line: 3, path: ['policies'], code: 'WEIRGATE_BAD_CONFIG', stack };
    expect(() => loadConfig(file)).toThrow(ConfigError);
    expect(() => loadConfig(file)).toThrow(expect.objectContaining(fields));
    expect(() => load('{\n  // plans\n  "policies": {}\n}', 'a.json')).toThrow(
      /a\.json:2:3: .*has no comments/,
    );
  });
});

test('refuses what is not a configuration file', () => {
  expect(() => loadConfig(join(folder, 'absent.yaml'))).toThrow('absent.yaml: there is no such file');
  expect(() => loadConfig(folder)).toThrow('this is not a file');
  expect(() => loadConfig(undefined as never)).toThrow("expected a file's path, got undefined");
  expect(() => load(Buffer.from(`\ufeff${API}`, 'utf16le'))).toThrow('Save it as UTF-8');
  expect(() => load(API + '#'.repeat(4 * 2 ** 20))).toThrow('4 MiB');
  expect(() => load('['.repeat(20_000))).toThrow(ConfigError);
});

test('refuses aliases that multiply without end', () => {
  const levels = Array.from({ length: 9 }, (_, i) => `l${i + 1}: &l${i + 1} [${`*l${i},`.repeat(9)}]\n`);
  expect(() => load(`l0: &l0 [a]\n${levels.join('')}`)).toThrow('Check the anchors');
});
