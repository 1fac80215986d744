import { setImmediate } from 'node:timers';
import keySlot from 'cluster-key-slot';
import type { Claim } from '../stores/claim';
import type { Done } from '../stores/types';
import { Batch, type BatchContext } from './batch';
import { tagOf } from './encode';

/** Small enough that Node and Redis work side by side, and that no script holds Redis for long. */
const CALLS_PER_BATCH = 32;
const CLAIMS_PER_BATCH = 128;

export const slotOf = (claim: Claim): number => keySlot(tagOf(claim));

/** Gathers the calls of one turn of the event loop into batches: on a Cluster, one for each slot. */
export class Batcher {
  /** Made anew for each turn, so that it and its batches die young. */
  private open: Map<number, Batch> | undefined;

  constructor(
    private readonly context: BatchContext,
    private readonly bySlot: boolean,
    private readonly send: (batch: Batch) => void,
  ) {}

  add(operation: number, claims: readonly Claim[], done: Done): void {
    const tag = this.bySlot ? tagOf(claims[0]) : 'all';
    const slot = this.bySlot ? keySlot(tag) : 0;
    if (this.open === undefined) setImmediate(this.flush);
    const open = (this.open ??= new Map<number, Batch>());
    let batch = open.get(slot);
    if (batch === undefined) open.set(slot, (batch = new Batch(this.context, tag, slot)));
    if (batch.add(operation, claims, done) >= CALLS_PER_BATCH || batch.size >= CLAIMS_PER_BATCH) {
      open.delete(slot);
      this.send(batch);
    }
  }

  readonly flush = (): void => {
    const { open } = this;
    this.open = undefined;
    open?.forEach((batch) => this.send(batch));
  };
}
