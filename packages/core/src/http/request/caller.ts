import { GLOBAL_IDENTITY, idText } from '../../identity/identity';
import type { Identity } from '../../identity/types';
import type { LimitRequest } from '../../limiter/types';
import type { CompiledPolicy } from '../../policy/compiled';
import type { KeySource } from '../../policy/types';
import { show } from '../../policy/validate';
import type { CallerKind, CompiledAccessList } from '../address/access-list';
import type { Client } from '../address/client';
import { after, firstOf, soon, type Soon } from '../awaitable';
import type { GateContext } from '../context';
import type { Caller } from '../types';
import type { Arrival } from './arrival';
import { beginVisit, findVisit, type Visit } from './visit';

type Claims = Caller & Partial<Record<'id' | 'sub' | 'userId', Caller['user']>> & { payload?: Claims };
type Authenticated = { user?: Claims | null; auth?: Claims | null };

/** An identity, and the answer that it came from, whose plan and overrides go with it. */
interface Found {
  readonly key: Identity | string;
  readonly source?: Caller;
}

/** How long the calls that one request or connection carries share a verdict on its API key. */
const SHARED_VERDICT_MS = 1000;

const NOBODY: Caller = Object.freeze({});
const EVERYONE: Found = { key: GLOBAL_IDENTITY };

/** Reads what Passport, express-jwt, Auth0's middleware and Nest's recipes leave on the request. */
function defaultIdentify({ user, auth }: Authenticated): Caller {
  const id = user?.id ?? user?.sub ?? auth?.sub ?? auth?.payload?.sub ?? user?.userId;
  return { user: id, plan: user?.plan ?? auth?.plan ?? auth?.payload?.plan };
}

const isAbsent = (value: unknown): boolean => value === undefined || value === null || value === '';

/** Finds out who is calling, for one stage of one request. Each callback runs only if its answer is needed. */
export class CallerLookup<Request, Response> {
  readonly #gate: GateContext<Request, Response>;
  readonly #arrival: Arrival<Request, Response>;
  readonly #request: Request;
  readonly #visit: Visit;
  #client: Client | undefined = undefined;

  constructor(gate: GateContext<Request, Response>, arrival: Arrival<Request, Response>, visit: Visit) {
    this.#gate = gate;
    this.#arrival = arrival;
    this.#request = arrival.request;
    this.#visit = visit;
  }

  client(): Client | undefined {
    return (this.#client ??= this.#gate.clients.find(this.#arrival));
  }

  isOn(list: CompiledAccessList | undefined): Soon<boolean> {
    if (!list) return false;
    const client = this.client();
    if (client && list.hasAddress(client.address)) return true;
    // A session and a key can name different people, and either may be listed.
    const listed = firstOf(list.kinds, (kind) =>
      firstOf([true, false], (fromKey) =>
        after(this.#idFrom(fromKey, kind), (found) => (found && list.hasId(kind, found.key.id)) || undefined),
      ),
    );
    return after(listed, Boolean);
  }

  /** The key, plan and overrides that the policy counts this request under. */
  requestFor(policy: CompiledPolicy, cost: number): Soon<LimitRequest> {
    const { name, by } = policy;
    if (by === undefined || (by[0] === 'ip' && policy.plans.size === 0))
      return { policy: name, key: this.#address(policy).key, cost };
    return after(
      firstOf(by, (source) => this.#find(source, policy)),
      (found) => {
        if (typeof by[0] === 'string') this.#gate.watchIdentity(policy, found !== undefined);
        const { key, source } = found ?? this.#address(policy);
        return after(this.#termsFor(policy, source), ({ plan, overrides }) => ({
          policy: name,
          key,
          cost,
          plan: idText(plan),
          overrides: overrides && Object.hasOwn(overrides, name) ? overrides[name] : undefined,
        }));
      },
    );
  }

  #find(source: KeySource, policy: CompiledPolicy): Soon<Found | undefined> {
    if (source === 'ip') return this.#address(policy);
    if (source === 'global') return EVERYONE;
    if (typeof source === 'function') {
      return after(soon(source(this.#request, this.client()?.identity.id)), (value) => {
        const key = idText(value);
        if (key === undefined) this.#warnIfGiven(value, `The "by" function of policy "${policy.name}"`);
        return key === undefined ? undefined : { key };
      });
    }
    const keyFirst = source === 'apiKey';
    const wantsPlan = policy.plans.size > 0;
    return after(
      this.#idFrom(keyFirst, source, wantsPlan, policy),
      (found): Soon<Found | undefined> => found ?? this.#idFrom(!keyFirst, source, wantsPlan, policy),
    );
  }

  #address(policy: CompiledPolicy): Found {
    const client = this.client();
    if (client) return { key: client.identity };
    this.#gate.engine.log.warnOnce(
      'WEIRGATE_NO_ADDRESS',
      `Policy "${policy.name}" met a call with no address and no identity; all such calls share one budget. ` +
        'Give it a "by" that these calls have.',
      policy.name,
    );
    return EVERYONE;
  }

  /** A user never takes the plan of a key that they merely hold; a key without a plan takes its user's. */
  #termsFor(policy: CompiledPolicy, source: Caller | undefined): Soon<Caller> {
    if (policy.plans.size === 0) return source ?? NOBODY;
    return after(source ?? this.#verified(), (own) => {
      if (!isAbsent(own.plan)) return own;
      return after(
        this.#identified((caller) => !isAbsent(caller.plan)),
        ({ plan, overrides }) => ({ plan, overrides: own.overrides ?? overrides }),
      );
    });
  }

  #idFrom(
    fromKey: boolean,
    kind: CallerKind,
    wantsPlan = false,
    policy?: CompiledPolicy,
  ): Soon<{ key: Identity; source: Caller } | undefined> {
    // Few callers have a key, so where a user will do, a known user is answer enough.
    const enough = (caller: Caller): boolean =>
      !isAbsent(
        caller[kind] ?? (kind === 'apiKey' && policy?.by?.includes('user') ? caller.user : undefined),
      ) && !(wantsPlan && isAbsent(caller.plan));
    return after(fromKey ? this.#verified() : this.#identified(enough), (source) => {
      const id = idText(source[kind]);
      if (id !== undefined) return { key: { kind, id }, source };
      this.#warnIfGiven(source[kind], fromKey ? 'apiKey.verify' : 'identify');
      return undefined;
    });
  }

  /** Never shows a string, which might be a secret. */
  #warnIfGiven(value: unknown, origin: string): void {
    if (isAbsent(value)) return;
    this.#gate.engine.log.warnOnce(
      'WEIRGATE_BAD_IDENTITY',
      `${origin} gave ${typeof value === 'string' ? 'a bare string' : show(value)}, so the next source or the ` +
        'address is used. An id is a non-empty string, a finite number or an id object; identify returns it as ' +
        '{ user: id }, and apiKey.verify as { id }.',
      origin,
    );
  }

  /** An earlier stage's answer stands only if it is `enough` and authentication has left nothing new since. */
  #identified(enough: (caller: Caller) => boolean): Soon<Caller> {
    const { identify } = this.#gate.settings;
    const { user, auth } = this.#request as Authenticated;
    if (!identify) return defaultIdentify({ user, auth });
    const answers = this.#visit.answersFor(this.#gate);
    const known = answers.identified;
    if (
      known &&
      (known.by === this || (known.user === user && known.auth === auth && enough(known.caller)))
    ) {
      return known.caller;
    }
    return after(soon(identify(this.#request)), (answer) => {
      if (answer && typeof answer !== 'object') this.#warnIfGiven(answer, 'identify');
      const caller = answer || NOBODY;
      answers.identified = { caller, user, auth, by: this };
      return caller;
    });
  }

  /** The caller that a presented API key stands for. The secret goes nowhere but to `verify`. */
  #verified(): Soon<Caller> {
    const { apiKey } = this.#gate.settings;
    const header = apiKey && this.#arrival.raw?.headers[apiKey.header]?.toString();
    if (!apiKey || !header) return NOBODY;
    const secret = apiKey.header === 'authorization' ? header.replace(/^bearer\s+/i, '') : header;
    // Kept on Node's request, so that the resolvers of one query share a verdict.
    const raw = this.#arrival.raw!;
    const answers = (findVisit(raw) ?? beginVisit(raw)).answersFor(this.#gate);
    const known = answers.verified;
    const atMs = Date.now();
    if (known?.secret === secret && (known.visit === this.#visit || atMs - known.atMs < SHARED_VERDICT_MS)) {
      return known.caller;
    }
    const caller = after(soon(apiKey.verify(secret, this.#request)), (key): Caller => {
      if (key && idText(key.id) !== undefined) {
        return {
          apiKey: key.id,
          user: key.user,
          tenant: key.tenant,
          plan: key.plan,
          overrides: key.overrides,
        };
      }
      if (key) this.#warnIfGiven(key, 'apiKey.verify');
      return NOBODY;
    });
    answers.verified = { secret, caller, visit: this.#visit, atMs };
    return caller;
  }
}
