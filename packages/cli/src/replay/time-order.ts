import { type LoggedRequest, noRequests, type Requests } from './requests';

/** Always held, whatever their times, so a log this short may be in any order. */
export const MIN_HELD_LINES = 50_000;
export const MAX_HELD_LINES = 2_000_000;

function copyRow(from: Requests, row: number, to: Requests, toRow: number): void {
  to.timesMs[toRow] = from.timesMs[row];
  to.statuses[toRow] = from.statuses[row];
  to.clients[toRow] = from.clients[row];
  to.targets[toRow] = from.targets[row];
}

/** Visits nearly sorted requests in time order. Those of one time keep the order in which they came. */
export function createTimeOrder(windowMs: number, visit: (request: LoggedRequest) => void) {
  // A sort copies from one table to the other. Both are used over again, so waiting requests leave no garbage.
  let [table, spare] = [noRequests(), noRequests()];
  /** Rows up to `visited` are done, those up to `released` are sorted and due, and those up to `length` are held. */
  let [visited, released, length] = [0, 0, 0];
  let releasedToMs = -Infinity;
  let sortAtHeld = 1.5 * MIN_HELD_LINES;

  function visitDue(most: number): void {
    const { timesMs, statuses, clients, targets } = table;
    for (const end = Math.min(released, visited + most); visited < end; visited++) {
      visit({
        timeMs: timesMs[visited],
        client: clients[visited],
        target: targets[visited],
        status: statuses[visited],
      });
    }
  }

  function release(beforeMs: number, keep: number): void {
    visitDue(Infinity);
    const { timesMs } = table;
    const rows = new Array<number>(length - released);
    for (let at = 0; at < rows.length; at++) rows[at] = released + at;
    // The built-in sort is stable, and close to linear on input that is nearly sorted.
    rows.sort((a, b) => timesMs[a] - timesMs[b]);
    for (let at = 0; at < rows.length; at++) copyRow(table, rows[at], spare, at);
    [table, spare, visited, length] = [spare, table, 0, rows.length];

    released = Math.max(0, length - MAX_HELD_LINES);
    while (released < length - keep && table.timesMs[released] < beforeMs) released++;
    if (released > 0) releasedToMs = table.timesMs[released - 1];
    sortAtHeld = 1.5 * (length - released);
  }

  return {
    /**
     * Takes requests, with word that reading has got to `reachedMs`, so that what is older by more than the window
     * can be visited. Returns how many it left out because a later one has been released already.
     */
    add(requests: Requests, reachedMs: number): number {
      const count = requests.timesMs.length;
      let late = 0;
      for (let row = 0; row < count; row++) {
        if (requests.timesMs[row] < releasedToMs) late++;
        else copyRow(requests, row, table, length++);
      }
      if (length - released >= sortAtHeld) release(reachedMs - windowMs, MIN_HELD_LINES);
      // Only as many as came, so that the parsing thread is not left without work meanwhile.
      visitDue(count);
      return late;
    },
    finish(): void {
      release(Infinity, 0);
      visitDue(Infinity);
    },
  };
}
