import type { Address } from '../../identity/address';
import { idText } from '../../identity/identity';
import { ConfigError, show, type Path } from '../../policy/validate';
import type { AccessList } from '../types';
import { rangeMatcher, type Range } from './ranges';
import { rangesOf } from './trust';

export type CallerKind = 'user' | 'apiKey' | 'tenant';
const CALLER_KINDS: readonly string[] = ['user', 'apiKey', 'tenant'] satisfies CallerKind[];

export interface CompiledAccessList {
  /** The kinds of identity in the list. The caller is looked up only for these. */
  readonly kinds: readonly CallerKind[];
  hasAddress(address: Address): boolean;
  hasId(kind: CallerKind, id: string): boolean;
}

/** The ranges or the identity that an entry names, or what is wrong with it. */
export function readAccessEntry(entry: unknown): Range[] | { kind: CallerKind; id: string } | string {
  const fields = typeof entry === 'string' ? [['ip', entry]] : Object.entries(entry ?? {});
  const [kind, value] = fields.length === 1 ? fields[0] : [''];
  const id = idText(value);
  if (id !== undefined && CALLER_KINDS.includes(kind)) return { kind: kind as CallerKind, id };
  const ranges = kind === 'ip' && id !== undefined ? rangesOf(id.trim()) : [];
  if (ranges.length > 0) return ranges;
  return `expected an address, a CIDR, or one of { user }, { apiKey } and { tenant } with an id, got ${show(entry)}.`;
}

/** A look-up takes a binary search for an address and one hash for an identity. */
export function compileAccessList(list: AccessList, path: Path = []): CompiledAccessList {
  const ranges: Range[] = [];
  const ids = new Map<CallerKind, Set<string>>();
  list.forEach((entry, index) => {
    const read = readAccessEntry(entry);
    if (typeof read === 'string') throw new ConfigError([...path, index], read);
    if (Array.isArray(read)) ranges.push(...read);
    else ids.set(read.kind, (ids.get(read.kind) ?? new Set<string>()).add(read.id));
  });
  return {
    kinds: [...ids.keys()],
    hasAddress: rangeMatcher(ranges),
    hasId: (kind, id) => ids.get(kind)?.has(id) ?? false,
  };
}
