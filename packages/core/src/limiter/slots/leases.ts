import { RECHARGE } from '../../algorithms/operations';
import { followUp, type Claim } from '../../stores/claim';
import { MAX_TIMER_MS, unref } from '../../support/timers';
import type { Runner } from '../runner';

/** A lease survives two missed renewals. */
const RENEWALS_PER_LEASE = 3;

interface Lease {
  /** The receipt of the latest charge. */
  receipt: Claim;
  timer: ReturnType<typeof setTimeout>;
  renewal: Promise<void> | undefined;
}

/** The concurrency slots that this instance holds. Each is renewed until it is released or abandoned. */
export class Leases {
  private readonly held = new Map<Claim, Lease>();
  /** Abandoned slots, which may still be released before they lapse. */
  private readonly lapsing = new WeakMap<Claim, Lease>();

  constructor(private readonly runner: Runner) {}

  hold(claim: Claim): void {
    const intervalMs = Math.min(MAX_TIMER_MS, claim.rule.windowMs / RENEWALS_PER_LEASE);
    const lease: Lease = {
      receipt: claim,
      timer: unref(setInterval(() => this.renew(lease), intervalMs)),
      renewal: undefined,
    };
    this.held.set(claim, lease);
  }

  abandon(claim: Claim): void {
    const lease = this.held.get(claim);
    if (!lease) return;
    clearInterval(lease.timer);
    this.held.delete(claim);
    this.lapsing.set(claim, lease);
  }

  /** Stops renewing, and gives the receipt to refund: at once, unless a renewal is under way. */
  end(claim: Claim): Claim | Promise<Claim> {
    this.abandon(claim);
    const lease = this.lapsing.get(claim);
    if (!lease) return claim;
    return lease.renewal ? lease.renewal.then(() => lease.receipt) : lease.receipt;
  }

  inFlight(): Map<string, number> {
    const slots = new Map<string, number>();
    for (const { budget, cost } of this.held.keys())
      slots.set(budget.policy.name, (slots.get(budget.policy.name) ?? 0) + cost);
    return slots;
  }

  close(): void {
    for (const claim of this.held.keys()) this.abandon(claim);
  }

  private renew(lease: Lease): void {
    if (lease.renewal) return;
    lease.receipt = followUp(lease.receipt, lease.receipt.cost);
    lease.renewal = this.runner.run(RECHARGE, [lease.receipt])?.then(() => (lease.renewal = undefined));
  }
}
