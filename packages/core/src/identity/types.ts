/** A non-empty string, a finite number, or an id object such as an ObjectId. */
export type Id = string | number | bigint | { toString(): string };

/** `'key'` is a plain string key. `'hashed'` is the digest of a long identity or of one from a `by` function. */
export type IdentityKind = 'key' | 'user' | 'apiKey' | 'tenant' | 'ip' | 'global' | 'hashed';

/** Who is counted, in final form: an address is canonical and grouped, and nothing in it is secret. */
export interface Identity {
  readonly kind: IdentityKind;
  readonly id: string;
}

/** A string, an identity as HTTP makes it, or the `key` that a decision or an event reported. */
export type Key = string | { user: Id } | { apiKey: Id } | { tenant: Id } | { ip: string } | Identity;
