import { parseAddress, type Address } from '../../identity/address';
import type { Log } from '../../support/log';
import { parseRange, rangeMatcher, type Range } from './ranges';

/** Whether a hop may say who came before it. The socket's peer is hop 0. */
export type Trust = (address: Address, hop: number) => boolean;

/** The most forwarding hops that are read, however long the header is. */
export const MAX_HOPS = 32;

const LINK_LOCAL = ['169.254.0.0/16', 'fe80::/10'];
const UNIQUE_LOCAL = ['10.0.0.0/8', '172.16.0.0/12', '192.168.0.0/16', 'fc00::/7'];
const NAMED_RANGES = new Map([
  ['loopback', ['127.0.0.0/8', '::1']],
  ['private', [...UNIQUE_LOCAL, ...LINK_LOCAL]],
  ['linklocal', LINK_LOCAL],
  ['uniquelocal', UNIQUE_LOCAL],
]);

/** The entries of a list or of comma-separated text. */
export const trustEntries = (setting: string | readonly string[]): string[] =>
  [setting].flat().flatMap((text) => text.split(/[\s,]+/).filter(Boolean));

/** The ranges that a CIDR or a name stands for; none if it is neither. */
export const rangesOf = (entry: string): Range[] =>
  (NAMED_RANGES.get(entry.toLowerCase()) ?? [entry]).flatMap((text) => parseRange(text) ?? []);

export const isInternal = rangeMatcher(['loopback', 'private'].flatMap(rangesOf));

/** Takes a hop count, a list, comma-separated text, or a framework's function. Anything else trusts nobody. */
export function compileTrust(setting: unknown): Trust {
  if (setting === true) return () => true;
  if (typeof setting === 'number') return (_, hop) => hop < setting;
  if (typeof setting === 'function') {
    return (address, hop) => Boolean((setting as (...hop: unknown[]) => unknown)(address.toString(), hop));
  }
  const listed = typeof setting === 'string' || Array.isArray(setting);
  return rangeMatcher(listed ? trustEntries(setting as string[]).flatMap(rangesOf) : []);
}

/** No proxy has a reserved address, and no real chain is this long. */
export const trustsEverything = (trust: Trust): boolean => trust(parseAddress('240.0.0.1')!, MAX_HOPS);

/** The framework's own setting, except that the client is never allowed to choose its address. */
export function followFramework(setting: unknown, log: Log): Trust {
  const trust = compileTrust(setting);
  if (!trustsEverything(trust)) return trust;
  log.warnOnce(
    'WEIRGATE_TRUSTS_EVERY_PROXY',
    'The framework trusts every proxy, which would let a client choose its own address, so only private and ' +
      "loopback hops are trusted. Set trustProxy to your proxies' CIDRs.",
  );
  return isInternal;
}
