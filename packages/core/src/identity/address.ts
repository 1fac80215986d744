import ipaddr from 'ipaddr.js';

const { IPv4, IPv6 } = ipaddr;

export type Address = ipaddr.IPv4 | ipaddr.IPv6;

export const DEFAULT_IPV6_PREFIX = 56;

/** Brackets, the longest IPv6 spelling, a zone and a port fit well within this. */
const MAX_ADDRESS_LENGTH = 96;
const PORT = /^:\d{1,5}$/;
const IPV6 = /^(?:\[([\da-f:.]+)(?:%[^\]]+)?\](?::\d{1,5})?|([\da-f:.]+)(?:%.+)?)$/i;

/** Several times quicker than joining numbers, on every forwarded request. */
const OCTETS_WITH_DOT = Array.from({ length: 256 }, (_, octet) => `${octet}.`);

/** True for `::ffff:a.b.c.d` and for NAT64's `64:ff9b::a.b.c.d`. */
function wrapsIpv4([a, b, c, d, e, f]: number[]): boolean {
  return (
    c === 0 &&
    d === 0 &&
    e === 0 &&
    (f === 0xffff ? a === 0 && b === 0 : f === 0 && a === 0x64 && b === 0xff9b)
  );
}

const ZERO = 48;
const isDigit = (code: number): boolean => code >= ZERO && code <= ZERO + 9;

/** Only dotted decimal, with or without a port: octal and short forms mean different hosts to different parsers. */
function parseIpv4(text: string): Address | undefined {
  const octets = [0, 0, 0, 0];
  let at = 0;
  for (let index = 0; index < 4; index++) {
    if (index > 0 && text[at++] !== '.') return undefined;
    const start = at;
    for (; at < text.length && isDigit(text.charCodeAt(at)); at++)
      octets[index] = octets[index] * 10 + text.charCodeAt(at) - ZERO;
    if (at === start || octets[index] > 255 || (at > start + 1 && text[start] === '0')) return undefined;
  }
  return at === text.length || PORT.test(text.slice(at)) ? new IPv4(octets) : undefined;
}

function parseIpv6(text: string): Address | undefined {
  const match = IPV6.exec(text);
  if (!match) return undefined;
  let address: ipaddr.IPv6;
  try {
    address = IPv6.parse(match[1] ?? match[2]);
  } catch {
    return undefined;
  }
  if (!wrapsIpv4(address.parts)) return address;
  const [high, low] = address.parts.slice(6);
  return new IPv4([high >> 8, high & 0xff, low >> 8, low & 0xff]);
}

/** Reads an address as bits: without port or zone, and with wrapped IPv4 unwrapped. Undefined if it is none. */
export function parseAddress(text: string): Address | undefined {
  if (text.length > MAX_ADDRESS_LENGTH) return undefined;
  return parseIpv4(text) ?? parseIpv6(text);
}

/** The id that an address is counted under. */
export function addressId(address: Address, ipv6Prefix: number): string {
  if ('octets' in address) {
    const [a, b, c, d] = address.octets;
    return OCTETS_WITH_DOT[a] + OCTETS_WITH_DOT[b] + OCTETS_WITH_DOT[c] + d;
  }
  const network = address.parts.map((part, index) => {
    const hostBits = 16 - Math.min(16, Math.max(0, ipv6Prefix - index * 16));
    return (part >> hostBits) << hostBits;
  });
  return `${new IPv6(network).toString()}/${ipv6Prefix}`;
}
