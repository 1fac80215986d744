import { setImmediate } from 'node:timers';
import keySlot from 'cluster-key-slot';
import type { Claim } from '../stores/claim';
import type { Done } from '../stores/types';
import { Batch, type BatchContext } from './batch';
import { tagOf } from './codec';

/** Small enough that Node and Redis work side by side, and that no script holds Redis for long. */
const CALLS_PER_BATCH = 32;
const CLAIMS_PER_BATCH = 128;

export const slotOf = (claim: Claim): number => keySlot(tagOf(claim));

/** Gathers the calls of one turn of the event loop into batches: on a Cluster, one for each slot. */
export class Batcher {
  private readonly open = new Map<number, Batch>();
  private scheduled = false;

  constructor(
    private readonly context: BatchContext,
    private readonly bySlot: boolean,
    private readonly send: (batch: Batch) => void,
  ) {}

  add(operation: number, claims: readonly Claim[], done: Done): void {
    const tag = this.bySlot ? tagOf(claims[0]) : 'all';
    const slot = this.bySlot ? keySlot(tag) : 0;
    let batch = this.open.get(slot);
    if (batch === undefined) this.open.set(slot, (batch = new Batch(this.context, tag)));
    if (batch.add(operation, claims, done) >= CALLS_PER_BATCH || batch.size >= CLAIMS_PER_BATCH) {
      this.open.delete(slot);
      this.send(batch);
    } else if (!this.scheduled) {
      this.scheduled = true;
      setImmediate(() => this.flush());
    }
  }

  flush(): void {
    this.scheduled = false;
    const batches = [...this.open.values()];
    this.open.clear();
    for (const batch of batches) this.send(batch);
  }
}
