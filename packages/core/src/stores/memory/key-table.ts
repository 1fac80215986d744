// A hash table of fixed-size rows in typed arrays. A `Map` of objects takes about three times the memory, gives
// the garbage collector an object per key to trace, and stops the process while it rehashes a million keys.
import type { Entries } from '../../algorithms/model';
import { detach } from '../../support/detach';
import { mayHold, rowIn, RowIndex } from './row-index';

const PAGE_BITS = 10;
const PAGE_MASK = (1 << PAGE_BITS) - 1;
/** The index is in parts that grow one at a time, so that no step rehashes all the keys. */
const INDEX_PARTS = 8;

/** A row is five doubles, the first of them its expiry, then four 32-bit integers. */
const ROW_DOUBLES = 7;
export const EXPIRES_AT_MS = 0;
const HASH = 10;
const TAG = 11;
export const EPOCH = 12;
export const PRESSURE = 13;

export interface Page {
  readonly doubles: Float64Array;
  readonly integers: Int32Array;
  readonly ids: string[];
  entries: (Entries | undefined)[] | undefined;
}

export const doublesAt = (row: number): number => (row & PAGE_MASK) * ROW_DOUBLES;
export const integersAt = (row: number): number => (row & PAGE_MASK) * ROW_DOUBLES * 2;
export const placeOf = (row: number): number => row & PAGE_MASK;

function createPage(): Page {
  const doubles = new Float64Array(ROW_DOUBLES << PAGE_BITS);
  const ids = new Array<string>(1 << PAGE_BITS).fill('');
  return { doubles, integers: new Int32Array(doubles.buffer), ids, entries: undefined };
}

/** Secret, so that clients cannot choose keys that collide. */
const [SEED, MULTIPLIER] = crypto.getRandomValues(new Int32Array(2)).map((random) => random | 0x1000_0001);

export function hashOf(tag: number, id: string): number {
  let hash = Math.imul(SEED ^ tag, MULTIPLIER);
  for (let index = 0; index < id.length; index++) hash = Math.imul(hash ^ id.charCodeAt(index), MULTIPLIER);
  hash = Math.imul(hash ^ (hash >>> 16), 0x85eb_ca6b);
  hash = Math.imul(hash ^ (hash >>> 13), 0xc2b2_ae35);
  // Thirty bits stay a small integer on every platform.
  return (hash ^ (hash >>> 16)) & 0x3fff_ffff;
}

/** Rows are keyed by a numeric tag and an id, and numbered from 0 to `size - 1`. Removing one renumbers the last. */
export class KeyTable {
  size = 0;
  private readonly pages: Page[] = [];
  private readonly parts = Array.from({ length: INDEX_PARTS }, () => new RowIndex((row) => this.hashAt(row)));
  private cursor = 0;

  pageOf(row: number): Page {
    return this.pages[row >> PAGE_BITS];
  }

  /** The row's number, or -1. */
  find(hash: number, tag: number, id: string): number {
    const { slots } = this.indexOf(hash);
    const mask = slots.length - 1;
    for (let slot = hash & mask; ; slot = (slot + 1) & mask) {
      const held = slots[slot];
      if (held === 0) return -1;
      if (!mayHold(held, hash)) continue;
      const row = rowIn(held);
      const { integers, ids } = this.pageOf(row);
      const at = integersAt(row);
      if (integers[at + HASH] === hash && integers[at + TAG] === tag && ids[placeOf(row)] === id) return row;
    }
  }

  /** True if the key is in this row, which may be any number. */
  isAt(row: number, tag: number, id: string): boolean {
    if (row < 0 || row >= this.size) return false;
    const { integers, ids } = this.pageOf(row);
    return integers[integersAt(row) + TAG] === tag && ids[placeOf(row)] === id;
  }

  /** Adds a key that is not there. The caller fills in the row. */
  insert(hash: number, tag: number, id: string): number {
    const row = this.size++;
    if (row >> PAGE_BITS === this.pages.length) this.pages.push(createPage());
    const { integers, ids } = this.pageOf(row);
    integers[integersAt(row) + HASH] = hash;
    integers[integersAt(row) + TAG] = tag;
    ids[placeOf(row)] = detach(id);
    this.indexOf(hash).add(hash, row);
    return row;
  }

  remove(row: number): void {
    this.indexOf(this.hashAt(row)).remove(this.hashAt(row), row);
    const last = --this.size;
    const from = this.pageOf(last);
    if (row !== last) {
      const hash = this.hashAt(last);
      this.indexOf(hash).renumber(hash, last, row);
      const to = this.pageOf(row);
      for (let field = 0; field < ROW_DOUBLES * 2; field++) {
        to.integers[integersAt(row) + field] = from.integers[integersAt(last) + field];
      }
      to.ids[placeOf(row)] = from.ids[placeOf(last)];
      if (from.entries ?? to.entries) (to.entries ??= [])[placeOf(row)] = from.entries?.[placeOf(last)];
    }
    from.ids[placeOf(last)] = '';
    if (from.entries) from.entries[placeOf(last)] = undefined;
    // One spare page, so that a size that hovers at a boundary does not allocate each time.
    if (this.pages.length > (last >> PAGE_BITS) + 2) this.pages.pop();
  }

  expiresAtMs(row: number): number {
    return this.pageOf(row).doubles[doublesAt(row) + EXPIRES_AT_MS];
  }

  /** Walks round the rows of a table that is not empty. Backwards, so that a removal skips none. */
  nextRow(): number {
    this.cursor = this.cursor > 0 && this.cursor <= this.size ? this.cursor - 1 : this.size - 1;
    return this.cursor;
  }

  /** Looks at the next `count` rows and removes those that have expired. */
  sweep(nowMs: number, count: number): void {
    for (let left = Math.min(count, this.size); left > 0; left--) {
      const row = this.nextRow();
      if (this.expiresAtMs(row) <= nowMs) this.remove(row);
    }
  }

  private hashAt(row: number): number {
    return this.pageOf(row).integers[integersAt(row) + HASH];
  }

  /** By bits that choose no slot and that no slot holds. */
  private indexOf(hash: number): RowIndex {
    return this.parts[(hash >> 24) & (INDEX_PARTS - 1)];
  }
}
