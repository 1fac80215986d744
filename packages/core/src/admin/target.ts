import * as v from 'valibot';
import { IDENTITY_KINDS } from '../identity/identity';
import type { Identity, IdentityKind, Key } from '../identity/types';
import type { Engine } from '../limiter/engine-types';
import type { CompiledPolicy } from '../policy/compiled';
import { expected, oneOf, show } from '../policy/validate';
import { policyName, sourcesOf } from './policies';
import { Problem } from './problem';

/** JSON rounds a larger number, which would name someone else. */
const id = v.optional(
  v.pipe(
    v.custom<string | number>(
      (value) => (typeof value === 'string' ? value !== '' : Number.isSafeInteger(value)),
      expected('non-empty text, or a whole number below 2^53 (put a longer one in quotes)'),
    ),
    v.transform(String),
  ),
);

/** Which client, and under which policy. Without `policy`, every policy that counts such clients. */
export const targetEntries = {
  policy: v.optional(policyName),
  ip: id,
  user: id,
  apiKey: id,
  tenant: id,
  key: id,
  kind: v.optional(oneOf(IDENTITY_KINDS)),
  id,
};

type Asked = v.InferOutput<v.ObjectSchema<typeof targetEntries, undefined>>;

export interface Target {
  readonly policy: CompiledPolicy;
  readonly key: Identity;
  /** Why a change here may not reach the client's requests. */
  readonly warning: string | undefined;
}

const SHORTHANDS = ['ip', 'user', 'apiKey', 'tenant', 'key'] as const;

function clientOf(asked: Asked): { kind: IdentityKind; id: string; key: Key } {
  const [shorthand, ...more] = SHORTHANDS.filter((name) => asked[name] !== undefined);
  const kind = shorthand ?? asked.kind;
  const id = asked[shorthand ?? 'id'];
  if (!kind || id === undefined || more.length > 0 || (shorthand && (asked.kind ?? asked.id) !== undefined)) {
    throw new Problem(
      400,
      `Name the client with one of ${SHORTHANDS.join(', ')}, or with a reported kind and id.`,
    );
  }
  if (kind === 'ip') return { kind, id, key: { ip: id } };
  return { kind, id, key: shorthand === 'key' ? id : { kind, id } };
}

function counts(policy: CompiledPolicy, kind: IdentityKind): boolean {
  if (policy.adaptive) return false;
  const sources = sourcesOf(policy);
  if (kind === 'key') return policy.by === undefined || policy.hashesKeys;
  // The address is every policy's last resort, and any long identity is reported as a digest.
  return kind === 'ip' || kind === 'hashed' ? sources[0] !== 'global' : sources.includes(kind);
}

function warningFor(policy: CompiledPolicy, kind: IdentityKind): string | undefined {
  const sources = sourcesOf(policy);
  if (policy.mode !== 'enforce') return `The policy's mode is ${policy.mode}, so it refuses nobody.`;
  if (!counts(policy, kind))
    return `The policy counts HTTP requests by ${sources.join(', ')}, not by ${kind}.`;
  const earlier = sources.slice(0, sources.includes(kind) ? sources.indexOf(kind) : undefined);
  if (kind === 'hashed' || kind === 'key' || earlier.length === 0) return undefined;
  return `A request that has ${earlier.join(' or ')} is counted by that instead.`;
}

export function targetsOf(engine: Engine, asked: Asked): Target[] {
  const { kind, id, key } = clientOf(asked);
  if (kind === 'global' && asked.policy === undefined)
    throw new Problem(400, 'This means everyone. Name the policy.');
  const policies =
    asked.policy === undefined
      ? engine.policies().filter((each) => counts(each, kind))
      : [engine.policy(asked.policy)];
  if (policies.length === 0)
    throw new Problem(400, `No policy counts by ${kind}. Name one with "policy" to insist.`);
  return policies.map((policy) => {
    const identity = engine.identityOf(policy, key);
    if (kind === 'ip' && id.includes('/') && id.split('/')[1] !== identity.id.split('/')[1]) {
      throw new Problem(
        400,
        `${show(id)} is a range, not one client. Give one address, or put the range in "deny".`,
      );
    }
    return { policy, key: identity, warning: warningFor(policy, kind) };
  });
}
