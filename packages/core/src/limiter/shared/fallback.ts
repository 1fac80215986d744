import { answerUncounted, restAfter, type Claim } from '../../stores/claim';
import { memoryStore } from '../../stores/memory/memory-store';
import type { Log } from '../../support/log';
import type { StandingRefusals } from './standing-refusals';

/**
 * Decides while the shared store is down. The local count outlives each outage, so a store that flaps hands out no
 * fresh budget.
 */
export class Fallback {
  /** The fleet's size, once known: as given, or the most instances that run any one of the policies. */
  instances: number | undefined;
  instancesByPolicy: ReadonlyMap<string, number> = new Map();
  readonly store = memoryStore();

  constructor(
    private readonly standing: StandingRefusals,
    private readonly log: Log,
  ) {}

  /** `asked` is a consume or a peek. */
  decide(asked: number, claims: readonly Claim[]): void {
    for (const claim of claims) claim.degraded = true;
    const { operation, rest } = restAfter(asked, claims, (claim) => this.answerUncounted(claim));
    for (const claim of rest)
      claim.weight =
        this.instancesByPolicy.get(claim.budget.policy.name) ?? this.instances ?? this.unknownFleet();
    this.store.apply(operation, rest);
  }

  /** False if the claim is to be counted here. */
  private answerUncounted(claim: Claim): boolean {
    const mode = claim.budget.unlimited ? 'open' : claim.budget.policy.onStoreFailure;
    if (mode !== 'closed' && this.standing.answer(claim)) return true;
    if (mode !== 'local') answerUncounted(claim);
    return mode !== 'local';
  }

  private unknownFleet(): number {
    this.log.warnOnce(
      'WEIRGATE_FLEET_SIZE_UNKNOWN',
      'The store is down and never said how many instances there are, so this one allows the whole limit. Set "instances".',
    );
    return 1;
  }
}
