import { GLOBAL_IDENTITY } from '../../identity/identity';
import type { Decision, DecisionOptions, LimitRequest } from '../../limiter/types';
import type { CompiledPolicy } from '../../policy/compiled';
import type { Priority } from '../../policy/types';
import { messageOf } from '../../support/errors';
import { after, firstOf, type Soon } from '../awaitable';
import { amountFor, computedCost, sharedAmountFor } from '../pricing';
import { writeHeaders } from '../reply/headers';
import { badCost, denied, gone, type StopReply } from '../reply/problem';
import { refuse } from '../reply/refuse';
import type { Route } from '../routing/routes';
import type { Amount } from '../schema';
import type { StagePlan } from '../stage';
import type { Stop } from '../types';
import type { Arrival } from './arrival';
import { CallerLookup } from './caller';
import { hasLeft, waitUnlessGone, whileConnected, type Exchange } from './disconnect';
import { expose, passFreely } from './expose';
import { Outcome } from './outcome';
import { provisionalRequest } from './provisional';
import { RequestDecision, UNLIMITED } from './request-decision';
import type { Charge, Visit } from './visit';

export type Verdict = Soon<Stop | undefined>;

/** What one policy asks of the request. */
interface Due {
  readonly policy: CompiledPolicy;
  readonly totalCost: number;
  /** Undefined when an earlier stage has paid in full. */
  readonly asked: LimitRequest | undefined;
  readonly paid: Charge | undefined;
}

/** One request's way through one stage: lists, then costs and keys, then the decision and what follows from it. */
export class Passage<Request, Response> implements DecisionOptions {
  readonly #caller: CallerLookup<Request, Response>;
  readonly #dues: Due[] = [];
  /** A cost function runs once, however many policies it prices. */
  #computed: { amount: Amount; cost: number | undefined } | undefined = undefined;

  readonly #route: Route | undefined;
  readonly #sharedRoute: Route | undefined;
  #takesSlots = false;

  constructor(
    readonly plan: StagePlan<Request, Response>,
    readonly arrival: Arrival<Request, Response>,
    readonly visit: Visit,
  ) {
    this.#caller = new CallerLookup(plan.gate, arrival, visit);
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

  /** Where a refusal is written, unless it can't be. */
  get reply(): Exchange['response'] | undefined {
    const response = this.plan.perCall ? undefined : this.arrival.exchange?.response;
    return response?.headersSent ? undefined : response;
  }

  run(): Verdict {
    const { allow, deny } = this.plan.gate;
    if (!allow && !deny) return this.#limit();
    return after(this.#caller.isOn(deny), (isDenied) => {
      if (isDenied) return this.#stop(denied());
      return after(this.#caller.isOn(allow), (isAllowed) =>
        isAllowed ? passFreely(this.arrival.request) : this.#limit(),
      );
    });
  }

  /** After a wait, the request goes on only if its client is still there. */
  goOn(): Stop | undefined {
    return this.#isPointless() ? this.#leave() : undefined;
  }

  /** A slot taken for a response that has ended, as after a timeout, would never be given back. */
  #isPointless(): boolean {
    const { exchange } = this.arrival;
    if (!exchange) return false;
    return hasLeft(exchange) || (this.#takesSlots && exchange.response.writableEnded);
  }

  #limit(): Verdict {
    const { engine } = this.plan.gate;
    const stop = firstOf(this.plan.policies, (name) => {
      const policy = engine.policy(name);
      return policy.mode === 'enforce' ? this.#assess(policy) : this.#assessHarmlessly(policy);
    });
    return after(stop, (found) => (found ? this.#stop(found) : this.#decide()));
  }

  #assess(policy: CompiledPolicy): Soon<StopReply | undefined> {
    return after(this.#costOf(policy), (cost) => {
      if (cost === undefined) return badCost();
      if (this.plan.provisional?.includes(policy.name))
        return provisionalRequest(this.#caller, policy, cost).then(
          (asked) => asked && this.#owe(policy, asked, cost),
        );
      return after(this.#caller.requestFor(policy, cost), (asked) => this.#owe(policy, asked, cost));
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
      amount(this.arrival.request),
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
    this.#takesSlots ||= policy.holdsSlots;
    this.#dues.push({ policy, totalCost, asked, paid });
    return undefined;
  }

  #decide(): Verdict {
    if (this.#isPointless()) return this.#leave();
    const requests: LimitRequest[] = [];
    let queues = false;
    for (const { asked, policy } of this.#dues) {
      if (asked) requests.push(asked);
      queues ||= asked !== undefined && policy.queueMs > 0;
    }
    if (requests.length === 0) return this.#conclude(UNLIMITED);
    const { engine } = this.plan.gate;
    const { exchange } = this.arrival;
    const decision =
      queues && exchange
        ? whileConnected(exchange, (signal) =>
            engine.decide(requests, { priority: this.priority, route: this.route, signal }),
          )
        : engine.decide(requests, this);
    if (!(decision instanceof Promise)) return this.#conclude(decision);
    return decision.then((made) => (this.#isPointless() ? this.#leave(made) : this.#conclude(made)));
  }

  #conclude(decision: Decision): Verdict {
    const { plan, visit } = this;
    const { request, exchange } = this.arrival;
    const first = visit.charges.length === 0;
    const own: Charge[] = [];
    let index = 0;
    for (const { policy, asked, totalCost, paid } of this.#dues) {
      own.push(asked ? visit.record(plan.gate, asked, totalCost, decision, decision.limits[index++]) : paid!);
      if (asked && decision.allowed && (policy.holdsSlots || policy.count !== 'all'))
        this.#hold(policy, decision);
    }
    expose(request, first ? decision : new RequestDecision(decision, own, visit));
    if (!decision.allowed) return refuse(this, decision);
    if (exchange && !plan.perCall) writeHeaders(exchange.response, visit.lines());
    if (decision.delayMs === 0) return undefined;
    return waitUnlessGone(decision.delayMs, exchange).then(() => this.goOn());
  }

  #hold(policy: CompiledPolicy, decision: Decision): void {
    if (policy.mode === 'off') return;
    const { visit } = this;
    const { request, response, exchange } = this.arrival;
    const { framework, engine } = this.plan.gate;
    if (!visit.outcome) framework.watchErrors?.(request);
    const outcome = (visit.outcome ??= new Outcome(exchange));
    if (policy.holdsSlots) return outcome.holdSlots(decision);
    const { isFailure } = policy;
    const judge = isFailure && response !== undefined ? () => isFailure(request, response) : undefined;
    outcome.count({ decision, policy, isFailure: judge, log: engine.log });
  }

  #stop(stop: StopReply): Stop {
    const { reply } = this;
    if (reply) stop.prepare(reply);
    return stop;
  }

  /** No handler will run, so every slot comes free. What was charged stays: hanging up earns no refund. */
  #leave(decision?: Decision): Stop {
    void decision?.release();
    this.visit.outcome?.releaseSlots();
    return gone(decision);
  }
}
