import type { Entries } from '../../algorithms/model';

/** A log in one array of time and cost pairs, oldest first. */
export class MemoryEntries implements Entries {
  private pairs: number[] = [];
  /** Dropped pairs stay before this index until they are half of the array. */
  private head = 0;

  add(_atMs: number, cost: number): void {
    this.pairs[this.pairs.length - 1] += cost;
  }

  append(atMs: number, cost: number): void {
    // A literal has no spare room, and most keys only ever have one entry.
    if (this.pairs.length === 0) this.pairs = [atMs, cost];
    else this.pairs.push(atMs, cost);
  }

  take(atMs: number, cost: number): number {
    const { pairs } = this;
    let at = pairs.length - 2;
    while (at >= this.head && pairs[at] > atMs) at -= 2;
    if (at < this.head || pairs[at] !== atMs) return 0;
    const taken = Math.min(cost, pairs[at + 1]);
    pairs[at + 1] -= taken;
    if (pairs[at + 1] > 0) return taken;
    if (pairs.length === 2) this.clear();
    else pairs.splice(at, 2);
    return taken;
  }

  costThrough(atMs: number): number {
    let cost = 0;
    for (let at = this.head; at < this.pairs.length && this.pairs[at] <= atMs; at += 2)
      cost += this.pairs[at + 1];
    return cost;
  }

  dropThrough(atMs: number): number {
    const { pairs } = this;
    let dropped = 0;
    for (; this.head < pairs.length && pairs[this.head] <= atMs; this.head += 2)
      dropped += pairs[this.head + 1];
    if (this.head * 2 >= pairs.length) {
      this.pairs = pairs.slice(this.head);
      this.head = 0;
    }
    return dropped;
  }

  timeReaching(cost: number): number | undefined {
    let sum = 0;
    for (let at = this.head; at < this.pairs.length; at += 2) {
      sum += this.pairs[at + 1];
      if (sum >= cost) return this.pairs[at];
    }
    return undefined;
  }

  newestMs(): number | undefined {
    return this.pairs.length > this.head ? this.pairs[this.pairs.length - 2] : undefined;
  }

  clear(): void {
    if (this.pairs.length > 0) this.pairs = [];
    this.head = 0;
  }
}
