import { OFFENCE } from '../algorithms/model';
import { show, suggest } from '../policy/validate';
import type { Claim } from '../stores/claim';
import { messageOf, WeirgateError } from '../support/errors';
import type { Log } from '../support/log';
import type { Decision, LimiterEvents, LimitEvent, LimitResult } from './types';

type EventName = keyof LimiterEvents;
type Listener = (event: never) => unknown;

const DECISION_EVENTS = ['allowed', 'refused', 'would-refuse', 'near-limit', 'lockout'] as const;
const EVENTS: readonly EventName[] = [...DECISION_EVENTS, 'store-down', 'store-up', 'store-call'];

/** Field by field, since a spread costs more than the decision itself. */
const eventAbout = (limit: LimitResult, decision: Decision, route: string | undefined): LimitEvent => ({
  policy: limit.policy,
  plan: limit.plan,
  algorithm: limit.algorithm,
  key: limit.key,
  cost: limit.cost,
  allowed: limit.allowed,
  reason: limit.reason,
  limit: limit.limit,
  windowMs: limit.windowMs,
  capacity: limit.capacity,
  remaining: limit.remaining,
  retryAfterMs: limit.retryAfterMs,
  resetMs: limit.resetMs,
  shadow: limit.shadow,
  nearLimit: limit.nearLimit,
  degraded: limit.degraded,
  route,
  decision,
});

export class Events {
  /** False while nobody listens for decisions, so that they cost nothing. */
  wanted = false;
  private readonly listeners = new Map(EVENTS.map((name) => [name, [] as readonly Listener[]]));

  constructor(private readonly log: Log) {}

  on(name: EventName, listener: Listener): () => void {
    if (!this.listeners.has(name)) {
      throw new WeirgateError(
        'WEIRGATE_BAD_ARGUMENT',
        `There is no event ${show(name)}. ${suggest(name, EVENTS)}`,
      );
    }
    const replace = (change: (listeners: readonly Listener[]) => Listener[]) => {
      this.listeners.set(name, change(this.listeners.get(name)!));
      this.wanted = DECISION_EVENTS.some((each) => this.heard(each));
    };
    replace((listeners) => [...listeners, listener]);
    return () => replace((listeners) => listeners.filter((each) => each !== listener));
  }

  heard(name: EventName): boolean {
    return this.listeners.get(name)!.length > 0;
  }

  emit<Name extends EventName>(name: Name, event: LimiterEvents[Name]): void {
    for (const listener of this.listeners.get(name)!) {
      try {
        const result = listener(event as never);
        if (result instanceof Promise) result.catch((error) => this.report(name, error));
      } catch (error) {
        this.report(name, error);
      }
    }
  }

  /** `binding` is the index of the limit that the decision is about. */
  announce(decision: Decision, claims: readonly Claim[], binding: number, route: string | undefined): void {
    const tell = (name: (typeof DECISION_EVENTS)[number], index: number) => {
      if (this.heard(name)) this.emit(name, eventAbout(decision.limits[index], decision, route));
    };
    for (let index = 0; index < claims.length; index++) {
      const { verdict, epoch, cost, remaining, budget, weight } = claims[index];
      const { shadow, allowed } = decision.limits[index];
      if (shadow && !allowed) tell('would-refuse', index);
      if (verdict === OFFENCE) tell('lockout', index);
      const threshold = Math.floor(budget.warnAtRemaining / weight);
      if (epoch !== 0 && remaining <= threshold && remaining + cost > threshold) tell('near-limit', index);
    }
    if (claims.length > 0) tell(decision.allowed ? 'allowed' : 'refused', binding);
  }

  private report(name: EventName, error: unknown): void {
    this.log.warnOnce(
      'WEIRGATE_LISTENER_FAILED',
      `A listener for "${name}" threw: ${messageOf(error)}`,
      name,
    );
  }
}
