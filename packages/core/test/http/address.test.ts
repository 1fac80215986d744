import { isIPv4 } from 'node:net';
import { parseAddress } from '@weirgate/core/internal';
import fc from 'fast-check';

test('IPv4 is read as strictly as Node reads it, with or without a port', () => {
  const odd = fc.constantFrom('', '00', '01', '256', '1000', '0x1', '1e1', '-1', ' 1', '1 ', '/', '١');
  const octet = fc.oneof({ arbitrary: fc.nat(255).map(String), weight: 6 }, odd);
  const host = fc.array(octet, { minLength: 3, maxLength: 5 }).map((octets) => octets.join('.'));
  fc.assert(
    fc.property(host, fc.constantFrom('', ':80', ':65535'), (text, port) => {
      expect(parseAddress(text + port)?.toString()).toBe(isIPv4(text) ? text : undefined);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

test.each(['192.0.2.1:', '192.0.2.1:http', '192.0.2.1:123456', '192.0.2.1\n', '192.0.2.1%eth0', ''])(
  '%j is no address',
  (text) => expect(parseAddress(text)).toBeUndefined(),
);
