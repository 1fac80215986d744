import { parseAddress, type Address } from '../../identity/address';

/** IPv4 as a number and IPv6 as a bigint, so the type tells the families apart. */
type Bits = number | bigint;

export interface Range {
  readonly first: Bits;
  last: Bits;
}

function bitsOf(address: Address): Bits {
  if ('octets' in address) return address.octets.reduce((bits, octet) => bits * 256 + octet, 0);
  return address.parts.reduce((bits, part) => (bits << 16n) | BigInt(part), 0n);
}

function prefixOf(suffix: string): number | undefined {
  if (/^\d{1,3}$/.test(suffix)) return Number(suffix);
  const mask = parseAddress(suffix);
  return mask?.prefixLengthFromSubnetMask() ?? undefined;
}

/** Reads an address, a CIDR, or an address with a netmask. Undefined if the text is none of them. */
export function parseRange(text: string): Range | undefined {
  const [host, suffix, ...rest] = text.trim().split('/');
  const address = parseAddress(host);
  if (!address || rest.length > 0) return undefined;
  const bits = bitsOf(address);
  if (suffix === undefined) return { first: bits, last: bits };
  // `::ffff:10.0.0.0/104` counts its prefix in 128 bits, though it holds IPv4 addresses.
  const hostBits = (host.split(':').length > 2 ? 128 : 32) - (prefixOf(suffix) ?? Infinity);
  if (hostBits < 0) return undefined;
  if (typeof bits === 'bigint') {
    const mask = (1n << BigInt(hostBits)) - 1n;
    return { first: bits & ~mask, last: bits | mask };
  }
  const first = bits - (bits % 2 ** hostBits);
  return hostBits > 32 ? undefined : { first, last: first + 2 ** hostBits - 1 };
}

/** Sorted and without overlaps. */
function merge(ranges: Range[]): Range[] {
  const merged: Range[] = [];
  for (const range of ranges.sort((a, b) => (a.first < b.first ? -1 : 1))) {
    const previous = merged.at(-1);
    if (!previous || range.first > previous.last) merged.push({ ...range });
    else if (range.last > previous.last) previous.last = range.last;
  }
  return merged;
}

/** Tests an address against any number of ranges by binary search. */
export function rangeMatcher(ranges: readonly Range[]): (address: Address) => boolean {
  const ipv4 = merge(ranges.filter(({ first }) => typeof first === 'number'));
  const ipv6 = merge(ranges.filter(({ first }) => typeof first === 'bigint'));
  return (address) => {
    const sorted = 'octets' in address ? ipv4 : ipv6;
    if (sorted.length === 0) return false;
    const bits = bitsOf(address);
    let low = 0;
    let high = sorted.length - 1;
    while (low < high) {
      const middle = (low + high) >> 1;
      if (sorted[middle].last < bits) low = middle + 1;
      else high = middle;
    }
    return sorted[low].first <= bits && bits <= sorted[low].last;
  };
}
