import { BlockList } from 'node:net';
import fc from 'fast-check';
import { compileAccessList } from '@weirgate/core/http';
import { parseAddress } from '@weirgate/core/internal';

const has = (list: any[], address: string) => compileAccessList(list).hasAddress(parseAddress(address)!);

// Few distinct values, so that ranges often nest, touch and overlap.
const octet = fc.constantFrom(0, 1, 127, 128, 255);
const group = fc.constantFrom('1', '7fff', '8000', 'ffff');
const FAMILIES = {
  ipv4: [fc.array(octet, { minLength: 4, maxLength: 4 }).map((parts) => parts.join('.')), 32],
  ipv6: [fc.array(group, { minLength: 8, maxLength: 8 }).map((parts) => parts.join(':')), 128],
} as const;

test.each(['ipv4', 'ipv6'] as const)("agrees with Node's BlockList on %s", (family) => {
  const [address, bits] = FAMILIES[family];
  const subnets = fc.array(fc.tuple(address, fc.nat(bits)));
  fc.assert(
    fc.property(subnets, address, (listed, asked) => {
      const oracle = new BlockList();
      for (const [network, prefix] of listed) oracle.addSubnet(network, prefix, family);
      const cidrs = listed.map((subnet) => subnet.join('/'));
      expect(has(cidrs, asked)).toBe(oracle.check(asked, family));
    }),
    { seed: 1, numRuns: 500 },
  );
});

test('reads netmasks, names and wrapped IPv4, and keeps the families apart', () => {
  for (const entry of ['10.0.0.0/255.0.0.0', '::ffff:10.0.0.0/104', 'private', ' 10.1.2.3 ']) {
    expect([has([entry], '10.1.2.3'), has([entry], '11.0.0.0')]).toEqual([true, false]);
  }
  expect([has(['::/0'], '10.1.2.3'), has(['0.0.0.0/0'], '::1')]).toEqual([false, false]);
});

test('holds 100,000 entries', () => {
  const addressAt = (index: number, last: number) =>
    `${11 + (index >> 16)}.${(index >> 8) & 255}.${index & 255}.${last}`;
  const list = compileAccessList(
    Array.from({ length: 100_000 }, (_, index) =>
      index % 2 ? { user: index } : `${addressAt(index, 0)}/30`,
    ),
  );
  for (const index of [0, 50_000, 99_998]) {
    expect([3, 4].map((last) => list.hasAddress(parseAddress(addressAt(index, last))!))).toEqual([
      true,
      false,
    ]);
    expect([list.hasId('user', `${index + 1}`), list.hasId('tenant', `${index + 1}`)]).toEqual([true, false]);
  }
});

test.each([
  'alice',
  '10.0.0.0/33',
  '10.0.0.0/',
  '10.0.0/8',
  '::/129',
  { user: '' },
  { usr: 1 },
  { user: 1, tenant: 2 },
  null,
  7,
])('refuses %j', (entry: any) => {
  expect(() => compileAccessList(['::1', entry], ['deny'])).toThrow(/^deny\.1: expected an address/);
});
