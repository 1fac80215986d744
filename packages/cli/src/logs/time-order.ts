/** Always held, whatever their times, so a log this short may be in any order. */
export const MIN_HELD_LINES = 50_000;
export const MAX_HELD_LINES = 2_000_000;

export interface Timed {
  readonly timeMs: number;
}

export interface TimeOrder<Item> {
  /** False, and not taken, if a later item has been visited already. */
  add(item: Item): boolean;
  /** Says that reading has got to `timeMs`, so that what is older by more than the window can be visited. */
  reached(timeMs: number): void;
  finish(): void;
}

/** Visits nearly sorted items in time order. Items of one time keep the order in which they came. */
export function createTimeOrder<Item extends Timed>(
  windowMs: number,
  visit: (item: Item) => void,
): TimeOrder<Item> {
  const held: Item[] = [];
  let sortAtLength = 1.5 * MIN_HELD_LINES;
  let visitedToMs = -Infinity;

  function release(beforeMs: number, keep: number): void {
    // The built-in sort is stable, and close to linear on input that is nearly sorted.
    held.sort((a, b) => a.timeMs - b.timeMs);
    let count = 0;
    while (
      count < held.length - keep &&
      (held[count].timeMs < beforeMs || held.length - count > MAX_HELD_LINES)
    ) {
      visitedToMs = held[count].timeMs;
      visit(held[count++]);
    }
    held.splice(0, count);
    sortAtLength = 1.5 * held.length;
  }

  return {
    add(item) {
      if (item.timeMs < visitedToMs) return false;
      held.push(item);
      return true;
    },
    reached(timeMs) {
      if (held.length >= sortAtLength) release(timeMs - windowMs, MIN_HELD_LINES);
    },
    finish: () => release(Infinity, 0),
  };
}
