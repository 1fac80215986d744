// Runs operations on a store that can fail, and whose keys may not all be reachable in one atomic step.
import { CONSUME, PEEK, RECHARGE, REFUND, RESET, UNBLOCK } from '../../algorithms/operations';
import { NotSent, TurnedAway } from '../../stores/breaker';
import { followUp, refuses, type Claim } from '../../stores/claim';
import type { SharedStore } from '../../stores/types';
import { WeirgateError } from '../../support/errors';
import type { Log } from '../../support/log';
import type { Runner } from '../runner';
import { Fallback } from './fallback';
import { RefusalCache } from './refusal-cache';
import { StandingRefusals } from './standing-refusals';

/** Refunds and releases kept through an outage. Past it, the charge stays until its window or lease ends. */
const MAX_OWED_REFUNDS = 10_000;

export class SharedRunner implements Runner {
  readonly fallback: Fallback;
  private readonly refusals: RefusalCache;
  private readonly standing: StandingRefusals;
  private readonly owedRefunds: Claim[] = [];

  constructor(
    private readonly store: SharedStore,
    private readonly log: Log,
  ) {
    this.refusals = new RefusalCache(() => store.nowMs());
    this.standing = new StandingRefusals(() => store.nowMs());
    this.fallback = new Fallback(this.standing, log);
  }

  run(operation: number, claims: readonly Claim[]): Promise<void> | undefined {
    if (operation > PEEK) return this.change(operation, claims);
    if (operation === CONSUME && this.refusals.answer(claims)) return undefined;
    const groups = claims.length > 1 ? this.split(claims) : undefined;
    return groups && groups.length > 1
      ? this.decideAcross(operation, groups)
      : this.decide(operation, claims, true);
  }

  sweep(): void {
    this.refusals.sweep();
    this.standing.sweep();
  }

  payOwedRefunds(): void {
    for (const claim of this.owedRefunds.splice(0)) void this.change(REFUND, [claim]);
  }

  private split(claims: readonly Claim[]): (readonly Claim[])[] {
    const { groupOf } = this.store;
    if (!groupOf) return [claims];
    const groups = new Map<unknown, Claim[]>();
    for (const claim of claims) {
      const group = groupOf(claim);
      groups.set(group, [...(groups.get(group) ?? []), claim]);
    }
    return [...groups.values()];
  }

  private decide(operation: number, claims: readonly Claim[], whole: boolean): Promise<void> {
    return new Promise((resolve) => {
      this.store.send(operation, claims, (error, sentAtMs) => {
        if (error) {
          if (error instanceof TurnedAway) this.warnOf(error);
          this.fallback.decide(operation, claims);
        } else {
          for (const claim of claims) this.standing.learn(operation, claim);
          // A part's refusal may be due to a charge that is about to be given back.
          if (operation === CONSUME && whole && claims.some(refuses))
            this.refusals.remember(claims, sentAtMs);
          else this.refusals.forget(claims);
        }
        resolve();
      });
    });
  }

  private warnOf({ message }: TurnedAway): void {
    const text = `A decision followed its onStoreFailure, though the store is up: ${message}.`;
    this.log.warnOnce('WEIRGATE_STORE_BUSY', text, message);
  }

  /** Each group decides by itself, so none over-admits; if any refuses, the others give back what they took. */
  private async decideAcross(operation: number, groups: (readonly Claim[])[]): Promise<void> {
    await Promise.all(groups.map((group) => this.decide(operation, group, false)));
    const claims = groups.flat();
    if (!claims.some(refuses)) return;
    const charged = claims.filter((claim) => claim.epoch !== 0);
    const refunds = charged.map((claim) => followUp(claim, claim.cost));
    for (const claim of charged) {
      claim.epoch = 0;
      claim.remaining += claim.cost;
    }
    await this.change(REFUND, refunds);
    charged.forEach((claim, index) => {
      if (refunds[index].epoch === 0) claim.resetMs = refunds[index].resetMs;
    });
  }

  /** A charge is changed where it was made. One whose change is lost on the way stays as it is, which only over-counts. */
  private async change(operation: number, claims: readonly Claim[]): Promise<void> {
    this.refusals.forget(claims);
    // A pardon must also reach what an outage counted here.
    const local =
      operation === RESET || operation === UNBLOCK ? claims : claims.filter((claim) => claim.degraded);
    if (local.length > 0) this.fallback.store.apply(operation, local);
    const remote = claims.filter((claim) => !claim.degraded);
    if (remote.length === 0) return;
    const errors = await Promise.all(this.split(remote).map((group) => this.changeGroup(operation, group)));
    const cause = errors.find((error) => error !== undefined);
    if (cause && operation >= RESET) {
      if (cause instanceof WeirgateError) throw cause;
      throw new WeirgateError(
        'WEIRGATE_STORE_UNAVAILABLE',
        `The store did not take the change: ${cause.message}`,
        { cause },
      );
    }
  }

  private changeGroup(operation: number, claims: readonly Claim[]): Promise<Error | undefined> {
    return new Promise((resolve) => {
      this.store.send(operation, claims, (error) => {
        this.refusals.forget(claims);
        for (const claim of claims) {
          if (!error) this.standing.learn(operation, claim);
          else if (error instanceof NotSent) {
            if (operation === REFUND && this.owedRefunds.length < MAX_OWED_REFUNDS)
              this.owedRefunds.push(claim);
          }
          // The charge may have moved, and a second try with this receipt could take someone else's.
          else if (operation === RECHARGE) claim.epoch = 0;
        }
        resolve(error);
      });
    });
  }
}
