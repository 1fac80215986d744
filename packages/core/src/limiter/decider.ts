// Turns claims into a decision, and keeps the decision's charges and slots until they are closed.
import { ALLOWED, LEASES } from '../algorithms/model';
import { CONSUME, PEEK, RECHARGE, REFUND } from '../algorithms/operations';
import type { CompiledPolicy } from '../policy/compiled';
import { askAgain, followUp, refuses, restAfter, type Claim } from '../stores/claim';
import { decisionOn, type Ledger } from './decision';
import type { EngineStatus } from './engine-types';
import type { Events } from './events';
import type { Registry } from './registry';
import { bindingLimit } from './results';
import type { Runner } from './runner';
import { Leases } from './slots/leases';
import { SlotQueues } from './slots/queues';
import type { Shedding } from './slots/shedding';
import type { Decision, DecisionOptions } from './types';

const isAdaptive = ({ budget }: Claim) => budget.policy.adaptive !== undefined && !budget.unlimited;
const isStored = ({ budget: { policy } }: Claim) => policy.mode !== 'off' && policy.adaptive === undefined;
const mayWait = (claim: Claim) => claim.budget.policy.queueMs > 0;
const holdsLease = (claim: Claim) => claim.rule.algorithm === LEASES && claim.epoch !== 0;

/** True when the store's answer is the whole decision. */
function onlyRates(claims: readonly Claim[]): boolean {
  for (let index = 0; index < claims.length; index++) {
    const { policy } = claims[index].budget;
    if (policy.holdsSlots || policy.mode === 'off') return false;
  }
  return claims.length > 0;
}

export class Decider implements Ledger {
  private readonly leases: Leases;
  private readonly queues: SlotQueues;

  constructor(
    private readonly runner: Runner,
    private readonly shedding: Shedding,
    private readonly events: Events,
    registry: Registry,
  ) {
    this.leases = new Leases(runner, registry);
    this.queues = new SlotQueues((operation, claims) => {
      for (const claim of claims) askAgain(claim, registry.successorOf(claim.budget));
      return runner.run(operation, claims);
    });
  }

  /** `operation` is a consume or a peek. */
  decide(
    operation: number,
    claims: readonly Claim[],
    options?: DecisionOptions,
  ): Decision | Promise<Decision> {
    if (!onlyRates(claims)) return this.decideWithSlots(operation, claims, options);
    const pending = this.runner.run(operation, claims);
    if (pending === undefined) return this.conclude(operation, claims, options);
    return this.concludeAfter(pending, operation, claims, options);
  }

  async close(claims: readonly Claim[], costOf: (claim: Claim) => number | undefined): Promise<void> {
    const work: (Promise<void> | undefined)[] = [];
    const refunds: Claim[] = [];
    const surcharges: Claim[] = [];
    for (const claim of claims) {
      const trueCost = claim.closed ? undefined : costOf(claim);
      if (trueCost === undefined) continue;
      claim.closed = true;
      if (isAdaptive(claim)) work.push(this.shedding.finish(claim));
      else if (holdsLease(claim)) work.push(this.release(claim));
      else if (claim.epoch !== 0 && trueCost < claim.cost)
        refunds.push(followUp(claim, claim.cost - trueCost));
      else if (trueCost > claim.cost && wasCounted(claim, claims)) {
        surcharges.push(Object.assign(followUp(claim, trueCost - claim.cost), { epoch: 0 }));
      }
    }
    if (refunds.length > 0) work.push(this.runner.run(REFUND, refunds));
    if (surcharges.length > 0) work.push(this.runner.run(RECHARGE, surcharges));
    // None of these rejects.
    for (const pending of work) if (pending) await pending;
  }

  abandon(claims: readonly Claim[]): void {
    for (const claim of claims) {
      this.leases.abandon(claim);
      this.shedding.abandon(claim);
    }
  }

  slots(policies: readonly CompiledPolicy[]): EngineStatus['slots'] {
    const held = this.leases.inFlight();
    return policies
      .filter((policy) => policy.holdsSlots)
      .map((policy) => ({
        policy: policy.name,
        ...(policy.adaptive
          ? this.shedding.status(policy)
          : { inFlight: held.get(policy.name) ?? 0, adaptiveLimit: undefined }),
      }));
  }

  stop(): void {
    this.queues.close();
    this.leases.close();
    this.shedding.close();
  }

  private conclude(
    operation: number,
    claims: readonly Claim[],
    options: DecisionOptions | undefined,
  ): Decision {
    const decision = decisionOn(claims, this);
    if (operation === PEEK) for (const claim of claims) claim.closed = true;
    else if (this.events.wanted) this.events.announce(decision, claims, bindingLimit(claims), options?.route);
    return decision;
  }

  /** Apart from `decide`, since a closure there would cost every call an allocation, in memory too. */
  private concludeAfter(
    pending: Promise<void>,
    operation: number,
    claims: readonly Claim[],
    options?: DecisionOptions,
  ) {
    return pending.then(() => this.conclude(operation, claims, options));
  }

  private decideWithSlots(asked: number, claims: readonly Claim[], options: DecisionOptions | undefined) {
    const { operation, rest } = restAfter(asked, claims, (claim) => {
      if (isAdaptive(claim)) this.shedding.admit(claim, options?.priority ?? 'normal', asked === CONSUME);
      return !isStored(claim);
    });
    const finish = () => {
      const refused = claims.some(refuses);
      for (const claim of claims) {
        if (refused && isAdaptive(claim)) this.shedding.free(claim);
        else if (!refused && holdsLease(claim)) this.leases.hold(claim);
      }
      return this.conclude(asked, claims, options);
    };
    if (rest.length === 0) return finish();
    const pending =
      operation === CONSUME && rest.some(mayWait)
        ? this.queues.acquire(rest, options?.signal)
        : this.runner.run(operation, rest);
    return pending ? pending.then(finish) : finish();
  }

  /** Makes a promise only if it must, so that a release in memory takes effect before this call returns. */
  private release(claim: Claim, receipt = this.leases.end(claim)): Promise<void> | undefined {
    if (receipt instanceof Promise) return receipt.then((renewed) => this.release(claim, renewed));
    const pending = this.runner.run(REFUND, [followUp(receipt, claim.cost)]);
    if (pending) return pending.then(() => this.queues.released(claim));
    this.queues.released(claim);
    return undefined;
  }
}

/** True if the claim was charged, or would have been had its estimate not been 0. */
function wasCounted(claim: Claim, claims: readonly Claim[]): boolean {
  if (claim.epoch !== 0) return true;
  return claim.cost === 0 && !claim.budget.unlimited && claim.verdict === ALLOWED && !claims.some(refuses);
}
