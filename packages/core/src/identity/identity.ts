import { hexOf, sha256Hex } from '#digest';
import { show } from '../policy/validate';
import { WeirgateError } from '../support/errors';
import { addressId, parseAddress } from './address';
import type { Identity, IdentityKind, Key } from './types';

/** Longer identities are stored as a digest, which bounds the size of a key. */
const MAX_ID_LENGTH = 128;

export const IDENTITY_KINDS: readonly IdentityKind[] = [
  'key',
  'user',
  'apiKey',
  'tenant',
  'ip',
  'global',
  'hashed',
];

export const GLOBAL_IDENTITY: Identity = Object.freeze({ kind: 'global', id: 'all' });

/** The text of a valid id. Lists and plain objects are not ids: their text would merge strangers or multiply budgets. */
export function idText(value: unknown): string | undefined {
  if (typeof value === 'string') return value === '' ? undefined : value;
  if (typeof value === 'bigint' || Number.isFinite(value)) return String(value);
  if (typeof value !== 'object' || value === null || Array.isArray(value) || value instanceof Date)
    return undefined;
  if (value instanceof Uint8Array) return idText(hexOf(value));
  const { toString } = value as { toString?: unknown };
  const text: unknown = typeof toString === 'function' ? toString.call(value) : undefined;
  return typeof text === 'string' && !text.startsWith('[object ') ? idText(text) : undefined;
}

/** JSON spells out lone surrogates, which UTF-8 would merge. */
const hashed = (kind: IdentityKind, id: string): Identity => ({
  kind: 'hashed',
  id: sha256Hex(JSON.stringify([kind, id])).slice(0, 32),
});

/** `id` is non-empty text, as from `idText`. */
export const identity = (kind: IdentityKind, id: string): Identity =>
  id.length > MAX_ID_LENGTH ? hashed(kind, id) : { kind, id };

function fromObject(key: object, ipv6Prefix: number): Identity | undefined {
  const { kind, id } = key as Partial<Identity>;
  if (kind !== undefined) {
    if (typeof id !== 'string' || id === '' || !IDENTITY_KINDS.includes(kind)) return undefined;
    return id.length > MAX_ID_LENGTH ? hashed(kind, id) : (key as Identity);
  }
  const [name, ...others] = Object.keys(key);
  const text = idText((key as Record<string, unknown>)[name]);
  if (text === undefined || others.length > 0) return undefined;
  if (name === 'user' || name === 'apiKey' || name === 'tenant') return identity(name, text);
  const address = name === 'ip' ? parseAddress(text.replace(/\/\d{1,3}$/, '')) : undefined;
  return address && { kind: 'ip', id: addressId(address, ipv6Prefix) };
}

/** `secret` hashes a plain string, as the result of a `by` function may be an account name or a token. */
export function toIdentity(key: Key, secret: boolean, ipv6Prefix: number): Identity {
  if (typeof key === 'string' && key !== '') return secret ? hashed('key', key) : identity('key', key);
  if (Number.isFinite(key)) return toIdentity(idText(key)!, secret, ipv6Prefix);
  const found = typeof key === 'object' && key !== null ? fromObject(key, ipv6Prefix) : undefined;
  if (found) return found;
  throw new WeirgateError(
    'WEIRGATE_BAD_KEY',
    `A key is a non-empty string, or one of { user }, { apiKey }, { tenant } and { ip } with a valid value; got ${show(key)}.`,
  );
}
