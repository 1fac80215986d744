// Leads from a hash to row numbers, by linear probing. A slot holds a row's number plus one and, above it, three
// bits of the hash, which spare most visits to a wrong row.
const MIN_SLOTS = 8;
const ROW_MASK = (1 << 27) - 1;

export const rowIn = (held: number): number => (held & ROW_MASK) - 1;
export const mayHold = (held: number, hash: number): boolean => (held ^ hash) <= ROW_MASK;
const slotFor = (hash: number, row: number): number => (hash & ~ROW_MASK) | (row + 1);

export class RowIndex {
  /** At most five eighths are taken. An empty one is 0. */
  slots = new Int32Array(MIN_SLOTS);
  private size = 0;

  constructor(private readonly hashAt: (row: number) => number) {}

  add(hash: number, row: number): void {
    if (++this.size * 8 > this.slots.length * 5) this.resize(this.slots.length * 2);
    this.slots[this.slotOf(hash, -1)] = slotFor(hash, row);
  }

  renumber(hash: number, from: number, to: number): void {
    this.slots[this.slotOf(hash, from)] = slotFor(hash, to);
  }

  /** Moves back the later slots that probed past this one, so there are no tombstones to clear. */
  remove(hash: number, row: number): void {
    const { slots } = this;
    const mask = slots.length - 1;
    let hole = this.slotOf(hash, row);
    for (let slot = (hole + 1) & mask; slots[slot] !== 0; slot = (slot + 1) & mask) {
      if (((slot - this.hashAt(rowIn(slots[slot]))) & mask) < ((slot - hole) & mask)) continue;
      slots[hole] = slots[slot];
      hole = slot;
    }
    slots[hole] = 0;
    if (--this.size * 16 < slots.length && slots.length > MIN_SLOTS) this.resize(slots.length / 2);
  }

  /** With -1 for the row, the first empty slot. */
  private slotOf(hash: number, row: number): number {
    const mask = this.slots.length - 1;
    let slot = hash & mask;
    while (rowIn(this.slots[slot]) !== row) slot = (slot + 1) & mask;
    return slot;
  }

  private resize(slotCount: number): void {
    const old = this.slots;
    this.slots = new Int32Array(slotCount);
    for (let slot = 0; slot < old.length; slot++) {
      if (old[slot] !== 0) this.slots[this.slotOf(this.hashAt(rowIn(old[slot])), -1)] = old[slot];
    }
  }
}
