import type { Key } from '../../identity/types';
import type { Decision, Limiter, LimitRequest, LimitResult } from '../../limiter/types';
import type { Soon } from '../awaitable';
import { isReported, tightestFirst, type HeaderStyle, type Line } from '../reply/headers';
import type { Caller } from '../types';
import type { Outcome } from './outcome';

/** One policy's part in one stage's decision. */
export interface Charge extends Line {
  readonly limiter: Limiter;
  readonly asked: LimitRequest;
  readonly decision: Decision;
  retryAfterMs: number;
}

/** What one gate's callbacks have said about the caller. */
export interface Answers {
  /** The secret that was presented, and the verdict on it. */
  verified?: {
    readonly secret: string;
    readonly caller: Soon<Caller>;
    readonly visit: Visit;
    readonly atMs: number;
  };
  /** The answer of `identify`, and what authentication had left on the request by then. */
  identified?: {
    readonly caller: Caller;
    readonly user: unknown;
    readonly auth: unknown;
    readonly by: object;
  };
}

const sameKey = (a: Key, b: Key): boolean =>
  a === b ||
  (typeof a === 'object' &&
    typeof b === 'object' &&
    'id' in a &&
    'id' in b &&
    a.kind === b.kind &&
    a.id === b.id);

/** All that the stages of one request share, across gates. */
export class Visit {
  charges: Charge[] = [];
  outcome: Outcome | undefined = undefined;
  readonly #request: object | undefined;
  #answers: Map<object, Answers> | undefined = undefined;
  #waived: Charge[] | undefined;

  constructor(request?: object) {
    this.#request = request;
  }

  isOf(request: object): boolean {
    return this.#request === request;
  }

  answersFor(gate: object): Answers {
    let answers = (this.#answers ??= new Map<object, Answers>()).get(gate);
    if (!answers) this.#answers.set(gate, (answers = {}));
    return answers;
  }

  /** The latest charge that this request has paid to the budget. */
  paidTo(limiter: Limiter, policy: string, key: Key): Charge | undefined {
    for (let index = this.charges.length - 1; index >= 0; index--) {
      const charge = this.charges[index];
      const same =
        charge.limiter === limiter && charge.asked.policy === policy && sameKey(charge.asked.key, key);
      if (same && charge.decision.allowed) return charge;
    }
    return undefined;
  }

  /** As `paidTo`, but first gives back what was provisionally charged to another key. */
  confirm(limiter: Limiter, policy: string, key: Key): Charge | undefined {
    const stale = this.charges.find(
      (charge) =>
        charge.limiter === limiter && charge.asked.policy === policy && !sameKey(charge.asked.key, key),
    );
    void stale?.decision.refund(policy);
    this.charges = this.charges.filter((charge) => charge !== stale);
    return this.paidTo(limiter, policy, key);
  }

  record(
    { limiter, style }: { limiter: Limiter; style: HeaderStyle },
    asked: LimitRequest,
    totalCost: number,
    decision: Decision,
    result: LimitResult,
  ): Charge {
    const name = this.charges.length === 0 ? result.policy : this.#nameFor(limiter, result.policy);
    // A slot usually comes free long before its lease ends.
    const retryAfterMs = result.reason === 'concurrency' ? 1000 : result.retryAfterMs;
    const charge = { limiter, style, asked, totalCost, decision, result, name, retryAfterMs };
    this.charges.push(charge);
    return charge;
  }

  /** Drops a refusal that the app has waived, so that later stages neither report it nor wait for it. */
  forget(decision: Decision): void {
    (this.#waived ??= []).push(...this.charges.filter((charge) => charge.decision === decision));
    this.charges = this.charges.filter((charge) => charge.decision !== decision);
  }

  wasWaived(limiter: Limiter, policy: string): boolean {
    return (
      this.#waived?.some((charge) => charge.limiter === limiter && charge.asked.policy === policy) ?? false
    );
  }

  /** Ends a call, so that the next one that the same object stands for pays and is identified afresh. */
  restart(): void {
    this.charges = [];
    this.outcome = this.#answers = undefined;
  }

  /** Each limit once, tightest first. */
  lines(): readonly Charge[] {
    if (this.charges.length === 1) return this.charges;
    const newestFirst = this.charges.filter(({ result }) => isReported(result)).reverse();
    return newestFirst
      .sort(tightestFirst)
      .filter((line, index, sorted) => sorted.findIndex(({ name }) => name === line.name) === index);
  }

  /** Separate limiters may use one name, as two unnamed `rateLimit()` calls do. A header may not. */
  #nameFor(limiter: Limiter, policy: string): string {
    const known = this.charges.find(
      (charge) => charge.limiter === limiter && charge.result.policy === policy,
    );
    if (known) return known.name;
    const taken = (name: string) =>
      this.charges.some((charge) => charge.name.toLowerCase() === name.toLowerCase());
    let name = policy;
    for (let count = 2; taken(name); count++) name = `${policy}-${count}`;
    return name;
  }
}

const VISIT = Symbol('weirgate');
type Visited = { [VISIT]?: Visit };

/** By Node's request. A copy of one, as a batch endpoint makes, is a request of its own and must pay again. */
export function findVisit(raw: object): Visit | undefined {
  const visit = (raw as Visited)[VISIT];
  return visit?.isOf(raw) ? visit : undefined;
}

export const beginVisit = (raw: object): Visit => ((raw as Visited)[VISIT] = new Visit(raw));
