import fc from 'fast-check';
import { headerReader } from '../src/provider/answer';
import { readQuota } from '../src/provider/quota';
import { readWaitMs } from '../src/provider/times';

const NOW_MS = Date.UTC(2027, 0, 5, 12, 0, 0, 400);
const NOW_S = Math.floor(NOW_MS / 1000);

const reader = (headers: Record<string, string>) => headerReader({ status: 200, headers });
const quotaOf = (headers: Record<string, string>) => readQuota(reader(headers), NOW_MS);
const waitOf = (value: string, others = {}) =>
  readWaitMs(reader({ 'Retry-After': value, ...others }), 'retry-after', NOW_MS);

test.each([
  ['30', 30_000],
  [' 1.5 ', 1500],
  ['Tue, 05 Jan 2027 12:00:30 GMT', 29_600],
  ['Tuesday, 05-Jan-27 12:00:30 GMT', 29_600],
  ['Tue Jan  5 12:00:30 2027', 29_600],
  ['2027-01-05T13:00:30+01:00', 29_600],
  [`${NOW_S + 30}`, 29_600],
  [`${NOW_MS + 1234}`, 1234],
  ['Tue, 05 Jan 2027 11:00:00 GMT', 0],
])('a wait of "%s" is %d ms', (value, ms) => expect(waitOf(value)).toBe(ms));

test.each(['', 'soon', '-5', '1e3', '0x10', '30s', 'soon 2028', 'Infinity', '999999999', '9'.repeat(400)])(
  'a wait of "%s" is junk',
  (value) => expect(waitOf(value)).toBeUndefined(),
);

test.each([
  ['ahead', 'Tue, 05 Jan 2027 15:00:00 GMT', 'Tue, 05 Jan 2027 15:00:30 GMT', 30_000],
  ['behind', 'Tue, 05 Jan 2027 09:00:00 GMT', 'Tue, 05 Jan 2027 09:00:30 GMT', 30_000],
  ['in step', 'Tue, 05 Jan 2027 12:00:00 GMT', 'Tue, 05 Jan 2027 12:00:30 GMT', 29_600],
])('a date is read rightly from a provider whose clock is %s', (_, date, value, ms) => {
  expect(waitOf(value, { date })).toBe(ms);
});

test.each([
  ['draft 12', { RateLimit: 'API;a=5;w=30;c=1', 'RateLimit-Policy': '"api";q=100;w=60' }],
  [
    'drafts 8 to 11',
    { RateLimit: '"a, b"; r=5; t=30', 'RateLimit-Policy': '"a, b"; q=100; w=60; pk=:YQ==:' },
  ],
  ['draft 7', { RateLimit: 'limit=100, remaining=5, reset=30', 'RateLimit-Policy': '10;w=1, 100;w=60' }],
  [
    'draft 6',
    {
      'RateLimit-Limit': '100',
      'RateLimit-Remaining': '5',
      'RateLimit-Reset': '30',
      'RateLimit-Policy': '100;w=60',
    },
  ],
  [
    'the first drafts',
    { 'RateLimit-Limit': '100, 100;w=60', 'RateLimit-Remaining': '5', 'RateLimit-Reset': '30' },
  ],
  [
    'the tightest of several policies',
    {
      RateLimit: 'day;r=900;t=9000, second;r=5;t=1, minute;r=5;t=30, bytes;r=0;t=9',
      'RateLimit-Policy': 'minute;q=100;w=60, bytes;q=9;qu="content-bytes"',
    },
  ],
])('reads %s', (_, headers) => {
  expect(quotaOf(headers)).toEqual({ remaining: 5, resetMs: 30_000, limit: 100, windowMs: 60_000 });
});

test.each([
  [{ 'X-RateLimit-Remaining': '5', 'X-RateLimit-Reset': '30' }, 30_000],
  [{ 'X-Rate-Limit-Remaining': '5', 'X-Rate-Limit-Reset': `${NOW_MS + 250}` }, 250],
  [
    { 'X-RateLimit-Remaining': '5', 'X-RateLimit-Reset': `${NOW_S + 9}`, 'X-RateLimit-Reset-After': '0.75' },
    750,
  ],
  [{ 'X-RateLimit-Remaining': '5', 'X-RateLimit-Reset': 'never' }, 1000],
  [{ 'X-RateLimit-Remaining': '5', 'X-RateLimit-Reset': '30', RateLimit: '"broken;r=0' }, 30_000],
])('reads %j', (headers, resetMs) => expect(quotaOf(headers)).toEqual({ remaining: 5, resetMs }));

test('reads a reset in whole epoch seconds, and notes that it is coarse', () => {
  const headers = { 'X-RateLimit-Remaining': '5.0', 'X-RateLimit-Reset': `${NOW_S + 30}` };
  expect(quotaOf(headers)).toEqual({ remaining: 5, resetMs: 29_600, isCoarse: true });
});

test.each([
  {},
  { RateLimit: '"api";r=-1;t=30' },
  { RateLimit: '"api";r="0";t=30' },
  { RateLimit: '"api";t=30' },
  { 'X-RateLimit-Remaining': '' },
  { 'X-RateLimit-Remaining': '-1' },
  { 'X-RateLimit-Remaining': 'none' },
  { RateLimit: '"api";r=0;t=30', Age: '12' },
])('finds no quota in %j', (headers) => expect(quotaOf(headers as never)).toBeUndefined());

test('no text makes it throw or gives a number that is not a count', () => {
  const piece = fc.constantFrom(
    ...'p ; , = r a t w q - . 0 7 99999999999 " ( ) ? @ remaining reset'.split(' '),
  );
  const names = [
    'ratelimit',
    'ratelimit-policy',
    'x-ratelimit-limit',
    'x-ratelimit-remaining',
    'x-ratelimit-reset',
  ];
  const value = fc.array(piece, { maxLength: 9 }).map((pieces) => pieces.join(''));
  fc.assert(
    fc.property(fc.dictionary(fc.constantFrom(...names), value), (headers) =>
      Object.values(quotaOf(headers) ?? {}).every(
        (each) => each === undefined || (Number.isInteger(each) && each >= 0),
      ),
    ),
    { seed: 6, numRuns: 1000 },
  );
});
