import { jsonLineParser } from '../src/logs/json-format';
import { parseTextLine } from '../src/logs/text-format';
import { parseTime } from '../src/logs/time';

const NOON = Date.UTC(2026, 9, 10, 12);
const AT = '[10/Oct/2026:12:00:00 +0000]';
const GET = {
  timeMs: NOON,
  peer: '203.0.113.9',
  method: 'GET',
  target: '/a?b=1',
  status: 200,
  malformed: false,
};

describe('times', () => {
  test('neighbours that share their second keep their own fractions and zones', () => {
    const ends = ['00.100Z', '00.250Z', '00.250999+01:00', '01.250+01:00', '01.007', '01.007 junk'];
    expect(ends.map((end) => parseTime(`2026-10-10T12:00:${end}`)! - NOON)).toEqual([
      100,
      250,
      -3_599_750,
      -3_598_750,
      1007,
      NaN,
    ]);
  });

  test.each([
    ['10/Oct/2026:05:00:00 -0700', NOON],
    ['10/Oct/2026:17:30:00 +0530', NOON],
    ['10/oct/2026:12:00:00.25 +0000', NOON + 250],
    ['Sat, 10 Oct 2026 12:00:00 GMT', NOON],
    ['2026-10-10T12:00:00.123456789Z', NOON + 123],
    ['2026-10-10T08:30:00-03:30', NOON],
    ['2026-10-10 14:00:00+02', NOON],
    ['2026-10-10 12:00:00,500', NOON + 500],
    ['2026/10/10 14:00:00 +0200 CEST', NOON],
    [`${NOON / 1000}.007`, NOON + 7],
    [NOON / 1000 + 0.001, NOON + 1],
    [NOON + 1, NOON + 1],
    [NOON * 1e3, NOON],
    [NOON * 1e6, NOON],
  ])('reads %p', (value, expected) => expect(parseTime(value)).toBe(expected));

  test.each([
    '01/02/2026 12:00:00',
    '29/Feb/2026:00:00:00 +0000',
    '2026-13-01T00:00:00Z',
    '10/Okt/2026:12:00:00 +0000',
    '2026-10-10 12:00:00 PDT',
    0.25,
    '',
  ])('does not guess at %p', (value) => expect(parseTime(value)).toBeUndefined());
});

describe('common and combined lines', () => {
  const REST = `${AT} "GET /a?b=1 HTTP/1.1" 200 12`;
  test.each([
    ['common', `203.0.113.9 - - ${REST}`, { user: undefined, forwardedFor: undefined }],
    ['an ident and a user', `203.0.113.9 id ann ${REST}`, { user: 'ann' }],
    ['IPv6', `2001:db8::1 - - ${REST} "-" "curl"`, { peer: '2001:db8::1' }],
    ['a virtual host', `example.com:443 203.0.113.9 - ann ${REST}`, { user: 'ann', forwardedFor: undefined }],
    ['an address as virtual host', `10.0.0.1:80 203.0.113.9 - - ${REST}`, { forwardedFor: undefined }],
    ['a syslog prefix', `Oct 10 12:00:00 web1 nginx: 203.0.113.9 - - ${REST}`, { forwardedFor: undefined }],
    [
      'hops for an address',
      `192.0.2.1, 192.0.2.2, 203.0.113.9 - - ${REST}`,
      { forwardedFor: '192.0.2.1,192.0.2.2' },
    ],
    ['hops before the address', `192.0.2.1 203.0.113.9 - - ${REST}`, { forwardedFor: '192.0.2.1' }],
    ['no hops before the address', `- 203.0.113.9 - - ${REST}`, { forwardedFor: undefined }],
    [
      'hops at the end',
      `203.0.113.9 - - ${REST} "-" "a \\"b\\"" "192.0.2.1, ::1"`,
      { forwardedFor: '192.0.2.1, ::1' },
    ],
    [
      'another field at the end',
      `203.0.113.9 - - ${REST} "-" "curl" "gzip" 0.2`,
      { forwardedFor: undefined },
    ],
    [
      'an address in the user agent',
      `203.0.113.9 - - ${REST} "-" "x\\" \\"192.0.2.1"`,
      { forwardedFor: undefined },
    ],
    ['an address in the user', `203.0.113.9 - x 192.0.2.1 y z ${REST}`, { user: 'x 192.0.2.1 y z' }],
    ['a raw quote', `203.0.113.9 - - ${AT} "GET /a"b HTTP/1.0" 200 1`, { target: '/a"b' }],
    ['an escaped quote', `203.0.113.9 - - ${AT} "GET /a\\" 404 b HTTP/1.1" 200 1`, { target: '/a\\"' }],
    ['no protocol', `203.0.113.9 - - ${AT} "GET /a?b=1" 200 -`, {}],
  ])('with %s', (_, line, expected) => expect(parseTextLine(line)).toMatchObject({ ...GET, ...expected }));

  test.each(['-', '', '\\x16\\x03\\x01', 'CONNECT example.com:443 HTTP/1.1'])(
    '%p is no request for an app',
    (request) => {
      expect(parseTextLine(`203.0.113.9 - - ${AT} "${request}" 400 0`)).toMatchObject({ malformed: true });
    },
  );

  test.each([
    ['hello', /not in the common/],
    ['203.0.113.9 - - [yesterday] "GET / HTTP/1.1" 200 1', /the time/],
    [`203.0.113.9 - - ${AT} "GET /cut-sho`, /no status/],
    [`203.0.113.9 - - ${AT} "${'"\\'.repeat(100_000)}`, /no status/],
  ])('says what is wrong with line %#', (line, problem) => expect(parseTextLine(line)).toMatch(problem));
});

describe('JSON lines', () => {
  const parse = (record: object, names = {}) => jsonLineParser(names)(JSON.stringify(record));
  const { peer } = GET;
  const req = {
    id: 1,
    method: 'GET',
    url: '/a?b=1',
    remoteAddress: peer,
    headers: { 'x-forwarded-for': '192.0.2.1' },
  };

  test.each([
    [
      'nginx',
      {
        time_local: AT.slice(1, -1),
        remote_addr: peer,
        remote_user: '',
        request: 'GET /a?b=1 HTTP/2.0',
        status: '200',
      },
      { user: undefined },
    ],
    [
      'Caddy',
      {
        ts: NOON / 1000,
        request: {
          remote_ip: peer,
          method: 'GET',
          uri: '/a?b=1',
          headers: { 'X-Forwarded-For': ['192.0.2.1', '::1'] },
        },
        user_id: 'ann',
        status: 200,
      },
      { user: 'ann', forwardedFor: '192.0.2.1,::1' },
    ],
    [
      'pino-http',
      { time: NOON, req, res: { statusCode: 200 }, msg: 'request completed' },
      { forwardedFor: '192.0.2.1' },
    ],
    [
      'Traefik',
      {
        StartUTC: '2026-10-10T12:00:00Z',
        ClientHost: peer,
        RequestMethod: 'GET',
        RequestPath: '/a?b=1',
        DownstreamStatus: 200,
      },
      {},
    ],
    [
      'dotted keys',
      { '@timestamp': NOON, 'client.ip': peer, 'url.path': '/a?b=1', method: 'get', status: 200 },
      {},
    ],
    ['Docker', { log: `${peer} - - ${AT} "GET /a?b=1 HTTP/1.1" 200 1\n`, stream: 'stdout' }, {}],
    [
      'a duration called time',
      { time: 0.2, ts: NOON, ip: peer, method: 'GET', path: '/a?b=1', status: 200 },
      {},
    ],
  ])('from %s', (_, record, expected) => expect(parse(record)).toMatchObject({ ...GET, ...expected }));

  test('a named field replaces the usual ones', () => {
    const record = { time: 1e9, ip: '10.0.0.1', at: NOON, who: { from: peer, id: 7 } };
    expect(parse(record, { time: 'at', ip: 'who.from', user: 'who.id' })).toMatchObject({
      timeMs: NOON,
      peer,
      user: '7',
    });
  });

  test('a field that first shows up late is read', () => {
    const parser = jsonLineParser({});
    parser(JSON.stringify({ time: NOON, ip: peer }));
    expect(parser(JSON.stringify({ time: NOON, ip: peer, plan: 'pro' }))).toMatchObject({ plan: 'pro' });
  });

  test('a garbage request line is malformed, but a log without paths is not', () => {
    expect(parse({ time: NOON, ip: peer, request: '' })).toMatchObject({ malformed: true });
    expect(parse({ time: NOON, ip: peer })).toMatchObject({ malformed: false, target: undefined });
  });

  test("a pino-http handler's own messages are not counted as requests", () => {
    expect(parse({ time: NOON, req, msg: 'loading the user' })).toMatch(/not a request/);
  });

  test('a missing field names its option', () => {
    expect(parse({ ip: peer })).toMatch('--time-field');
    expect(parse({ time: NOON })).toMatch('--ip-field');
  });
});
