// Answers a flood from memory while the store's last refusal is certain to stand. The store says how long each
// answer stays the same; only a reset, refund or release on another instance can change it sooner.
import { ALLOWED, LEASES, LOCKED_OUT, OFFENCE } from '../../algorithms/model';
import { answer, refuses, type Claim } from '../../stores/claim';

/** So a reset or a refund made elsewhere shows within a second. */
const MAX_AGE_MS = 900;
/** Per policy. Past it, refusals are simply asked of the store again. */
const MAX_ENTRIES = 50_000;

interface Entry {
  readonly claim: Claim;
  readonly receivedAtMs: number;
  readonly untilMs: number;
}

export class RefusalCache {
  /** By policy name, then by id. Two kinds with one id share a place, and the claim tells them apart. */
  private readonly entries = new Map<string, Map<string, Entry>>();

  constructor(private readonly nowMs: () => number) {}

  /** True if it answered every claim, with a refusal. */
  answer(claims: readonly Claim[]): boolean {
    if (this.entries.size === 0 || this.entryFor(claims[0]) === undefined) return false;
    const nowMs = this.nowMs();
    let refused = false;
    for (const claim of claims) {
      const entry = this.entryFor(claim);
      if (entry === undefined || nowMs >= entry.untilMs) return false;
      refused ||= refuses(entry.claim);
    }
    if (!refused) return false;
    for (const claim of claims) {
      const { claim: known, receivedAtMs } = this.entryFor(claim)!;
      const elapsedMs = Math.floor(nowMs - receivedAtMs);
      const waitMs = known.verdict === ALLOWED ? 0 : Math.max(1, known.retryAfterMs - elapsedMs);
      answer(claim, known.verdict === OFFENCE ? LOCKED_OUT : known.verdict, known.remaining, waitMs);
      claim.resetMs = Math.max(0, known.resetMs - elapsedMs);
    }
    return true;
  }

  /** Keeps a refused decision. Its life counts from the sending and its waits from the reply, so both err safely. */
  remember(claims: readonly Claim[], sentAtMs: number): void {
    // Slots free up on other instances all the time.
    if (claims.some((claim) => claim.rule.algorithm === LEASES && claim.verdict !== ALLOWED))
      return this.forget(claims);
    const receivedAtMs = this.nowMs();
    for (const claim of claims) {
      const { name } = claim.budget.policy;
      let byId = this.entries.get(name);
      if (!byId) this.entries.set(name, (byId = new Map<string, Entry>()));
      if (byId.size >= MAX_ENTRIES && !byId.has(claim.key.id)) continue;
      // Store times are whole milliseconds, so the answer may be up to one older than it looks.
      const untilMs = sentAtMs + Math.min(MAX_AGE_MS, claim.delayMs) - 1;
      byId.set(claim.key.id, { claim, receivedAtMs, untilMs });
    }
  }

  forget(claims: readonly Claim[]): void {
    if (this.entries.size === 0) return;
    for (const claim of claims) this.entries.get(claim.budget.policy.name)?.delete(claim.key.id);
  }

  sweep(): void {
    const nowMs = this.nowMs();
    for (const [name, byId] of this.entries) {
      for (const [id, { untilMs }] of byId) if (nowMs >= untilMs) byId.delete(id);
      if (byId.size === 0) this.entries.delete(name);
    }
  }

  private entryFor({ budget, key, cost }: Claim): Entry | undefined {
    const entry = this.entries.get(budget.policy.name)?.get(key.id);
    if (entry === undefined) return undefined;
    const known = entry.claim;
    return known.budget === budget && known.cost === cost && known.key.kind === key.kind ? entry : undefined;
  }
}
