// The blocks, lockouts and spent quotas that this instance has seen, kept for when the store is down.
import { ALLOWED, BLOCKED, LOCKED_OUT, NO_ROOM, OFFENCE, TOO_COSTLY } from '../../algorithms/model';
import { BLOCK, RECHARGE, RESET, UNBLOCK } from '../../algorithms/operations';
import type { Budget } from '../../policy/compiled';
import { answer, clientName, type Claim } from '../../stores/claim';
import { detach } from '../../support/detach';

/** Per policy. Past it, the one seen longest ago is dropped. */
const MAX_CLIENTS = 100_000;
const CLIENTS_PER_SWEEP = 2000;

interface Standing {
  readonly verdict: number;
  readonly untilMs: number;
  readonly budget: Budget;
  /** Of a quota: what was left, too little for the last request. */
  readonly remaining: number;
}

function standingOf({ verdict, budget, remaining, resetMs, retryAfterMs, delayMs }: Claim) {
  // With a penalty, `delayMs` is its own length unless the limit was only looked at.
  if (verdict === BLOCKED) return { verdict, forMs: delayMs || retryAfterMs };
  if (verdict === OFFENCE || verdict === LOCKED_OUT) return { verdict: LOCKED_OUT, forMs: retryAfterMs };
  return budget.quota && (remaining === 0 || verdict === NO_ROOM) && !budget.unlimited
    ? { verdict: NO_ROOM, forMs: resetMs }
    : undefined;
}

export class StandingRefusals {
  private readonly byPolicy = new Map<string, Map<string, Standing>>();

  constructor(private readonly nowMs: () => number) {}

  /** Takes note of what the store said or did. */
  learn(operation: number, claim: Claim): void {
    const plain =
      claim.verdict === ALLOWED && operation < RESET && !(claim.remaining === 0 && claim.budget.quota);
    // A cost that can never fit hides whatever else stands.
    if ((plain && this.byPolicy.size === 0) || claim.verdict === TOO_COSTLY) return;
    const { name } = claim.budget.policy;
    const clients = this.byPolicy.get(name);
    const known = clients?.get(clientName(claim));
    // A forced charge passes whatever stands.
    if (known && operation === RECHARGE) return;
    if (known && operation === RESET && known.verdict === BLOCKED) return;
    if (known && operation === UNBLOCK && known.verdict === NO_ROOM) return;
    let next = operation < RESET ? standingOf(claim) : undefined;
    if (operation === BLOCK) {
      const leftMs = known?.verdict === BLOCKED ? known.untilMs - this.nowMs() : 0;
      next = { verdict: BLOCKED, forMs: Math.max(claim.cost, leftMs) };
    }
    if (known) clients!.delete(clientName(claim));
    if (!next) return;
    const kept = clients ?? new Map<string, Standing>();
    if (kept.size >= MAX_CLIENTS) kept.delete(kept.keys().next().value!);
    kept.set(detach(clientName(claim)), {
      verdict: next.verdict,
      untilMs: this.nowMs() + next.forMs,
      budget: claim.budget,
      remaining: claim.remaining,
    });
    this.byPolicy.set(name, kept);
  }

  /** True if it answered the claim. */
  answer(claim: Claim): boolean {
    const standing = this.byPolicy.get(claim.budget.policy.name)?.get(clientName(claim));
    if (!standing) return false;
    const { verdict, budget, remaining } = standing;
    const waitMs = Math.ceil(standing.untilMs - this.nowMs());
    const sameQuota = budget.variant === claim.budget.variant && budget.rule.limit >= claim.rule.limit;
    if (waitMs <= 0 || (verdict === NO_ROOM && !(sameQuota && claim.cost > remaining))) return false;
    if (verdict === LOCKED_OUT && (!claim.rule.lockout || (budget.rule.shadow && !claim.rule.shadow)))
      return false;
    answer(claim, verdict, remaining, waitMs);
    return true;
  }

  /** Drops ended ones among the oldest. */
  sweep(): void {
    const nowMs = this.nowMs();
    for (const [name, clients] of this.byPolicy) {
      let left = CLIENTS_PER_SWEEP;
      for (const [client, { untilMs }] of clients) {
        if (untilMs <= nowMs) clients.delete(client);
        if (--left === 0) break;
      }
      if (clients.size === 0) this.byPolicy.delete(name);
    }
  }
}
