import type { ServerResponse } from 'node:http';
import type { Decision, LimitRequest } from '../../limiter/types';
import { topUpKey } from '../../metrics/outcome';
import type { CompiledPolicy } from '../../policy/compiled';
import { after, type Soon } from '../awaitable';
import type { StagePlan } from '../context';
import { writeHeaders } from '../reply/headers';
import { denied, gone, type StopReply } from '../reply/problem';
import { refuse } from '../reply/refuse';
import type { Stop } from '../types';
import type { Arrival } from './arrival';
import { Bill } from './bill';
import { CallerLookup } from './caller';
import { waitUnlessGone } from './exchange';
import { Outcome } from './outcome';
import { passFreely, RequestDecision, UNLIMITED, type Limited } from './request-decision';
import type { Charge, Visit } from './visit';

export type Verdict = Soon<Stop | undefined>;

/** One request's way through one stage: the lists, the bill, the decision and what follows from it. */
export class Passage<Request, Response> {
  readonly #caller: CallerLookup<Request, Response>;
  readonly #bill: Bill<Request, Response>;

  constructor(
    readonly plan: StagePlan<Request, Response>,
    readonly arrival: Arrival<Request, Response>,
    readonly visit: Visit,
  ) {
    this.#caller = new CallerLookup(plan.gate, arrival, visit);
    this.#bill = new Bill(plan, arrival, visit, this.#caller);
  }

  /** Where a refusal is written, unless it can't be. */
  get reply(): ServerResponse | undefined {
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
    return exchange.hasLeft() || (this.#bill.takesSlots && exchange.response.writableEnded);
  }

  #limit(): Verdict {
    return after(this.#bill.drawUp(), (stop) => (stop ? this.#stop(stop) : this.#decide()));
  }

  #decide(): Verdict {
    if (this.#isPointless()) return this.#leave();
    const bill = this.#bill;
    const requests: LimitRequest[] = [];
    let queues = false;
    for (const { asked, policy, paid } of bill.dues) {
      if (asked) requests.push(paid ? { ...asked, key: topUpKey(paid.result) } : asked);
      queues ||= asked !== undefined && policy.queueMs > 0;
    }
    if (requests.length === 0) return this.#conclude(UNLIMITED);
    const { engine } = this.plan.gate;
    const { exchange } = this.arrival;
    const decision =
      queues && exchange
        ? exchange.whileConnected((signal) =>
            engine.decide(requests, { priority: bill.priority, route: bill.route, signal }),
          )
        : engine.decide(requests, bill);
    if (!(decision instanceof Promise)) return this.#conclude(decision);
    return decision.then((made) => (this.#isPointless() ? this.#leave(made) : this.#conclude(made)));
  }

  #conclude(decision: Decision): Verdict {
    const { plan, visit } = this;
    const { request, exchange } = this.arrival;
    const first = visit.charges.length === 0;
    const own: Charge[] = [];
    let index = 0;
    for (const { policy, asked, totalCost, paid } of this.#bill.dues) {
      own.push(asked ? visit.record(plan.gate, asked, totalCost, decision, decision.limits[index++]) : paid!);
      if (asked && decision.allowed && (policy.holdsSlots || policy.count !== 'all'))
        this.#hold(policy, decision);
    }
    (request as Limited).rateLimit = first ? decision : new RequestDecision(decision, own, visit);
    if (!decision.allowed) return refuse(this, decision);
    if (exchange && !plan.perCall) writeHeaders(exchange.response, visit.lines());
    if (decision.delayMs === 0) return undefined;
    return waitUnlessGone(decision.delayMs, exchange).then(() => this.goOn());
  }

  #hold(policy: CompiledPolicy, decision: Decision): void {
    if (policy.mode === 'off') return;
    const { visit, arrival } = this;
    const { framework, engine } = this.plan.gate;
    if (!visit.outcome) framework.watchErrors?.(arrival.request);
    (visit.outcome ??= new Outcome(arrival)).hold(decision, policy, engine.log);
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
