import { GLOBAL_IDENTITY } from '../../identity/identity';
import type { LimitRequest } from '../../limiter/types';
import type { CompiledPolicy } from '../../policy/compiled';
import type { Priority } from '../../policy/types';
import { messageOf } from '../../support/errors';
import { after, firstOf, soon, type Soon } from '../awaitable';
import type { StagePlan } from '../context';
import { amountFor, computedCost, sharedAmountFor } from '../pricing';
import { badCost, type StopReply } from '../reply/problem';
import type { Route } from '../routing/routes';
import type { Amount } from '../schema';
import type { Arrival } from './arrival';
import type { CallerLookup } from './caller';
import { provisionalRequest } from './provisional';
import type { Charge, Visit } from './visit';

/** What one policy asks of the request. */
interface Due {
  readonly policy: CompiledPolicy;
  readonly totalCost: number;
  /** Undefined when an earlier stage has paid in full. */
  readonly asked: LimitRequest | undefined;
  readonly paid: Charge | undefined;
}

/** What a request owes at one stage: each policy's key and cost, less what earlier stages have paid. */
export class Bill<Request, Response> {
  readonly dues: Due[] = [];
  takesSlots = false;
  readonly #route: Route | undefined;
  readonly #sharedRoute: Route | undefined;
  /** A cost function runs once, however many policies it prices. */
  #computed: { amount: Amount; cost: number | undefined } | undefined;

  constructor(
    private readonly plan: StagePlan<Request, Response>,
    private readonly arrival: Arrival<Request, Response>,
    private readonly visit: Visit,
    private readonly caller: CallerLookup<Request, Response>,
  ) {
    this.#route = plan.perCall ? undefined : arrival.match(plan.table);
    this.#sharedRoute = plan.perCall ? undefined : arrival.match(plan.gate.routes);
  }

  get priority(): Priority | undefined {
    return this.#route?.priority ?? this.plan.priority ?? this.#sharedRoute?.priority;
  }

  /** The engine reads this only if someone listens to its events. */
  get route(): string | undefined {
    return this.plan.route ?? this.arrival.placedOn ?? (this.#route ?? this.#sharedRoute)?.path;
  }

  /** Fills `dues`, unless a cost is no number. */
  drawUp(): Soon<StopReply | undefined> {
    return firstOf(this.plan.policies, (name) => {
      const policy = this.plan.gate.engine.policy(name);
      return policy.mode === 'enforce' ? this.#assess(policy) : this.#assessHarmlessly(policy);
    });
  }

  #assess(policy: CompiledPolicy): Soon<StopReply | undefined> {
    return after(this.#costOf(policy), (cost) => {
      if (cost === undefined) return badCost();
      if (this.plan.provisional?.includes(policy.name))
        return provisionalRequest(this.caller, policy, cost).then(
          (asked) => asked && this.#owe(policy, asked, cost),
        );
      return after(this.caller.requestFor(policy, cost), (asked) => this.#owe(policy, asked, cost));
    });
  }

  /** A policy that is not enforced must not fail a request: if it can't be assessed, it counts nothing. */
  #assessHarmlessly(policy: CompiledPolicy): Soon<undefined> {
    const idle = (): undefined =>
      this.#owe(policy, { policy: policy.name, key: GLOBAL_IDENTITY, cost: 0, overrides: 'unlimited' }, 0);
    if (policy.mode === 'off') return idle();
    const failed = (error: unknown): undefined => {
      const message = `Shadow policy "${policy.name}" would have failed a request: ${messageOf(error)}`;
      this.plan.gate.engine.log.warnOnce('WEIRGATE_SHADOW_FAILED', message, policy.name);
      return idle();
    };
    const conclude = (stop: StopReply | undefined): undefined => stop && failed('its cost is not a number.');
    try {
      const stop = this.#assess(policy);
      return stop instanceof Promise ? stop.then(conclude, failed) : conclude(stop);
    } catch (error) {
      return failed(error);
    }
  }

  #costOf(policy: CompiledPolicy): Soon<number | undefined> {
    const amount =
      amountFor(this.#route?.cost, policy) ??
      amountFor(this.plan.cost, policy) ??
      sharedAmountFor(this.#sharedRoute, policy, this.plan.gate.settings) ??
      1;
    if (typeof amount === 'number') return amount;
    if (this.#computed?.amount === amount) return this.#computed.cost;
    return after(
      soon(amount(this.arrival.request)),
      (value) => (this.#computed = { amount, cost: computedCost(value) }).cost,
    );
  }

  /** A request pays once per limiter, policy and key: a later, dearer stage pays the difference. */
  #owe(policy: CompiledPolicy, whole: LimitRequest, totalCost: number): undefined {
    // Bad overrides throw here, where a shadow policy can still shrug them off.
    if (whole.overrides !== undefined) policy.budgetFor(whole.plan, whole.overrides);
    const { gate, perCall, confirms } = this.plan;
    let paid: Charge | undefined;
    if (confirms?.includes(policy.name)) {
      // A CAPTCHA is good for one use, so `onRefused` must not be asked again.
      if (this.visit.wasWaived(gate.limiter, policy.name)) return undefined;
      paid = this.visit.confirm(gate.limiter, policy.name, whole.key);
    } else if (!perCall) paid = this.visit.paidTo(gate.limiter, policy.name, whole.key);
    let asked: LimitRequest | undefined = whole;
    if (paid && totalCost <= paid.totalCost) asked = undefined;
    // Asked in whole, a cost that can never fit is refused as such.
    else if (paid && totalCost <= paid.result.capacity)
      asked = { ...whole, cost: totalCost - paid.totalCost };
    this.takesSlots ||= policy.holdsSlots;
    this.dues.push({ policy, totalCost, asked, paid });
    return undefined;
  }
}
