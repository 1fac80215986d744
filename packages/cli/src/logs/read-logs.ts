import { formatDuration, formatNumber, plural, safeText } from '../terminal/text';
import { type FieldNames, jsonLineParser } from './json-format';
import { likelyCause } from './likely-cause';
import { MAX_LINE_LENGTH, readLines } from './lines';
import { fileProblem, type Source } from './sources';
import { parseTextLine } from './text-format';
import { createTimeOrder, MAX_HELD_LINES, type Timed } from './time-order';
import { detach, type LogEntry, type Problem } from './types';

const MAX_SAMPLES = 5;
const SAMPLE_LENGTH = 120;
/** With more of the requests too late to put in order, a report would mislead. */
const MAX_LATE_SHARE = 0.01;

export interface UnreadableLine {
  readonly file: string;
  readonly line: number;
  readonly problem: string;
  readonly text: string;
}

export interface Reading {
  files: string[];
  /** Blank lines aside. */
  lines: number;
  unreadable: number;
  unreadableSamples: UnreadableLine[];
  /** Lines left out because they came after later ones had been replayed. */
  late: number;
}

export interface ReadOptions<Item> {
  readonly fields: FieldNames;
  readonly reorderMs: number;
  /** Turns an entry into what is held for sorting, which must keep none of its strings. */
  readonly prepare: (entry: LogEntry) => Item | Problem;
  /** Gets every item, in time order. */
  readonly visit: (item: Item) => void;
  readonly onProgress: (bytes: number, lines: number) => void;
}

interface Batch<Item> {
  readonly items: Item[];
  /** The earliest time, so that a stray line from the future can't drag the replay forward. */
  readonly fromMs: number;
}

/** One source's items, a chunk at a time. Throws if it has lines and none can be read. */
async function* batchesOf<Item extends Timed>(source: Source, options: ReadOptions<Item>, reading: Reading) {
  const parseJsonLine = jsonLineParser(options.fields);
  function read(line: string): Item | Problem {
    const entry = line.startsWith('{') ? parseJsonLine(line) : parseTextLine(line);
    return typeof entry === 'string' ? entry : options.prepare(entry);
  }
  async function* bytes() {
    for await (const chunk of source.open() as AsyncIterable<Buffer>) {
      options.onProgress(chunk.length, reading.lines);
      yield chunk;
    }
  }
  async function* chunks() {
    try {
      yield* readLines(bytes());
    } catch (error) {
      throw new Error(`Can't read ${source.name}: ${fileProblem(error)}.`, { cause: error });
    }
  }

  let lineNumber = 0;
  let anyRead = false;
  let firstUnreadable: UnreadableLine | undefined;
  for await (const lines of chunks()) {
    const items: Item[] = [];
    let fromMs = Infinity;
    for (const raw of lines) {
      lineNumber++;
      // This also drops a carriage return and a byte-order mark.
      const line = raw.trim();
      if (line === '') continue;
      reading.lines++;
      const item = raw.length > MAX_LINE_LENGTH ? `longer than ${MAX_LINE_LENGTH} characters` : read(line);
      if (typeof item !== 'string') {
        items.push(item);
        fromMs = Math.min(fromMs, item.timeMs);
      } else if (reading.unreadable++ < MAX_SAMPLES || firstUnreadable === undefined) {
        const sample = {
          file: source.name,
          line: lineNumber,
          problem: item,
          text: detach(line.slice(0, SAMPLE_LENGTH)),
        };
        firstUnreadable ??= sample;
        if (reading.unreadable <= MAX_SAMPLES) reading.unreadableSamples.push(sample);
      }
    }
    anyRead ||= items.length > 0;
    if (items.length > 0) yield { items, fromMs } satisfies Batch<Item>;
  }
  if (anyRead || firstUnreadable === undefined) return;
  const { line, problem, text } = firstUnreadable;
  throw new Error(
    `No line of ${source.name} can be read: ${likelyCause(text, problem)}.\n  line ${line}: ${safeText(text)}`,
  );
}

function tooLate(name: string, { late }: Reading, reorderMs: number): Error {
  return new Error(
    `${name} goes back in time: ${plural(late, 'line')} came too late to be put in order. Lines may be ` +
      `${formatDuration(reorderMs)} or ${formatNumber(MAX_HELD_LINES)} lines out of order, whichever is less. ` +
      'Name rotated logs one by one rather than joining them, or raise --reorder.',
  );
}

/** Merges the sources by time, in memory that does not grow with their length. */
export async function readLogs<Item extends Timed>(
  sources: Source[],
  options: ReadOptions<Item>,
): Promise<Reading> {
  const files = sources.map(({ name }) => name);
  const reading: Reading = { files, lines: 0, unreadable: 0, unreadableSamples: [], late: 0 };
  const order = createTimeOrder(options.reorderMs, options.visit);
  const readers = sources.map((source) => ({
    name: source.name,
    batches: batchesOf(source, options, reading),
  }));
  const waiting = new Map<(typeof readers)[number], Batch<Item>>();
  async function refill(reader: (typeof readers)[number]): Promise<void> {
    const next = await reader.batches.next();
    if (next.done) waiting.delete(reader);
    else waiting.set(reader, next.value);
  }

  let lateIn = '';
  try {
    for (const reader of readers) await refill(reader);
    if (waiting.size === 0) throw new Error(`No requests to replay: ${files.join(', ')} has no lines.`);
    while (waiting.size > 0) {
      const [reader, batch] = [...waiting].reduce((a, b) => (b[1].fromMs < a[1].fromMs ? b : a));
      for (const item of batch.items) {
        if (order.add(item)) continue;
        reading.late++;
        lateIn = reader.name;
      }
      order.reached(batch.fromMs);
      await refill(reader);
    }
  } finally {
    for (const { batches } of readers) await batches.return();
  }
  if (reading.late > MAX_LATE_SHARE * reading.lines) throw tooLate(lateIn, reading, options.reorderMs);
  order.finish();
  return reading;
}
