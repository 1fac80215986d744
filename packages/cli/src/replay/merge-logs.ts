import { type Reading, readLog, type ReadOptions } from '../logs/read-log';
import type { Source } from '../logs/sources';
import { formatDuration, formatNumber, plural } from '../terminal/text';
import type { LoggedRequest, Requests } from './requests';
import { createTimeOrder, MAX_HELD_LINES } from './time-order';

/** With more of the requests too late to put in order, a report would mislead. */
const MAX_LATE_SHARE = 0.01;

interface MergeOptions extends ReadOptions<Requests> {
  readonly reorderMs: number;
  /** Gets every request, in time order. */
  readonly visit: (request: LoggedRequest) => void;
}

interface Batch {
  readonly requests: Requests;
  /** The earliest time, so that a stray line from the future can't drag the replay forward. */
  readonly fromMs: number;
}

function batchOf(requests: Requests): Batch {
  return { requests, fromMs: requests.timesMs.reduce((earliest, timeMs) => Math.min(earliest, timeMs)) };
}

function tooLate(name: string, { late }: Reading, reorderMs: number): Error {
  return new Error(
    `${name} goes back in time: ${plural(late, 'line')} came too late to be put in order. Lines may be ` +
      `${formatDuration(reorderMs)} or ${formatNumber(MAX_HELD_LINES)} lines out of order, whichever is less. ` +
      'Name rotated logs one by one rather than joining them, or raise --reorder.',
  );
}

/** Merges the sources by time, in memory that does not grow with their length. */
export async function mergeLogs(sources: Source[], options: MergeOptions): Promise<Reading> {
  const files = sources.map(({ name }) => name);
  const reading: Reading = { files, lines: 0, unreadable: 0, unreadableSamples: [], late: 0 };
  const order = createTimeOrder(options.reorderMs, options.visit);
  const readers = sources.map((source) => ({
    name: source.name,
    batches: readLog(source, options, reading),
  }));
  const waiting = new Map<(typeof readers)[number], Batch>();
  async function refill(reader: (typeof readers)[number]): Promise<void> {
    const next = await reader.batches.next();
    if (next.done) waiting.delete(reader);
    else waiting.set(reader, batchOf(next.value));
  }

  let lateIn = '';
  try {
    for (const reader of readers) await refill(reader);
    if (waiting.size === 0) throw new Error(`No requests to replay: ${files.join(', ')} has no lines.`);
    while (waiting.size > 0) {
      const [reader, batch] = [...waiting].reduce((a, b) => (b[1].fromMs < a[1].fromMs ? b : a));
      const late = order.add(batch.requests, batch.fromMs);
      reading.late += late;
      if (late > 0) lateIn = reader.name;
      await refill(reader);
    }
  } finally {
    for (const { batches } of readers) await batches.return();
  }
  if (reading.late > MAX_LATE_SHARE * reading.lines) throw tooLate(lateIn, reading, options.reorderMs);
  order.finish();
  return reading;
}
