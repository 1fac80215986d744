import { RECHARGE } from '../../algorithms/operations';
import { leaseMsOf } from '../../policy/budget';
import { followUp, type Claim } from '../../stores/claim';
import { MAX_TIMER_MS, repeatWhileAlive } from '../../support/timers';
import type { Registry } from '../registry';
import type { Runner } from '../runner';

/** A lease survives two missed renewals. */
const RENEWALS_PER_LEASE = 3;
/** Renewals stay spread out as their requests were, and a short request needs none. */
const TICKS_PER_RENEWAL = 4;

interface Lease {
  readonly claim: Claim;
  /** The receipt of the latest charge. */
  receipt: Claim;
  renewal: Promise<void> | undefined;
  ticksLeft: number;
  /** Its place among the held ones, or -1 once it is abandoned. It may then still be released before it lapses. */
  place: number;
}

/** Made out here, so that the timer holds nothing but the length. */
const tickFor = (lengthMs: number) => (leases: Leases) => leases.tick(lengthMs);

/** The concurrency slots that this instance holds. Each is renewed until it is released or abandoned. */
export class Leases {
  private readonly held: Lease[] = [];
  /** What stops the one timer for each length of lease. */
  private readonly timers = new Map<number, () => void>();

  constructor(
    private readonly runner: Runner,
    registry: Registry,
  ) {
    // A timer starts with its policy: started by a request, it would keep that request's context alive.
    registry.constrain((policy) => {
      if (policy.algorithm !== 'concurrency') return;
      const lengthMs = leaseMsOf(policy);
      if (this.timers.has(lengthMs)) return;
      const intervalMs = Math.min(MAX_TIMER_MS, lengthMs / RENEWALS_PER_LEASE / TICKS_PER_RENEWAL);
      this.timers.set(lengthMs, repeatWhileAlive<Leases>(this, intervalMs, tickFor(lengthMs)));
    });
  }

  hold(claim: Claim): void {
    const lease: Lease = {
      claim,
      receipt: claim,
      renewal: undefined,
      ticksLeft: TICKS_PER_RENEWAL,
      place: this.held.length,
    };
    claim.lease = lease;
    this.held.push(lease);
  }

  abandon(claim: Claim): void {
    const lease = claim.lease as Lease | undefined;
    if (lease === undefined || lease.place < 0) return;
    const last = this.held.pop()!;
    if (last !== lease) this.held[(last.place = lease.place)] = last;
    lease.place = -1;
  }

  /** Stops renewing, and gives the receipt to refund: at once, unless a renewal is under way. */
  end(claim: Claim): Claim | Promise<Claim> {
    this.abandon(claim);
    const lease = claim.lease as Lease | undefined;
    if (lease === undefined) return claim;
    return lease.renewal ? lease.renewal.then(() => lease.receipt) : lease.receipt;
  }

  inFlight(): Map<string, number> {
    const slots = new Map<string, number>();
    for (const { claim } of this.held) {
      const { name } = claim.budget.policy;
      slots.set(name, (slots.get(name) ?? 0) + claim.cost);
    }
    return slots;
  }

  close(): void {
    for (const stop of this.timers.values()) stop();
    for (const lease of this.held.splice(0)) lease.place = -1;
  }

  /** Renews the leases of this length that are due. */
  tick(lengthMs: number): void {
    for (const lease of this.held) {
      if (lease.claim.rule.windowMs !== lengthMs || --lease.ticksLeft > 0 || lease.renewal) continue;
      lease.ticksLeft = TICKS_PER_RENEWAL;
      lease.receipt = followUp(lease.receipt, lease.receipt.cost);
      lease.renewal = this.runner.run(RECHARGE, [lease.receipt])?.then(() => (lease.renewal = undefined));
    }
  }
}
