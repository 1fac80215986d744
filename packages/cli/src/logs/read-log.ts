import { safeText } from '../terminal/text';
import { likelyCause } from './likely-cause';
import { readChunks } from './lines';
import { MAX_SAMPLES, type ParsedChunk, type Sample } from './parse-chunk';
import { fileProblem, type Source } from './sources';

/** Chunks that are being parsed before their turn: of one source, and of all. */
const MAX_AHEAD = 24;
const MAX_AHEAD_IN_ALL = 128;

export interface UnreadableLine extends Sample {
  readonly file: string;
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

export interface ReadOptions<Rows> {
  /** It is asked for several chunks at once, and may answer in any order. */
  readonly parse: (chunk: Uint8Array) => ParsedChunk<Rows> | Promise<ParsedChunk<Rows>>;
  readonly onProgress: (bytes: number, lines: number) => void;
}

/** One source's chunks, parsed and in order. */
async function* parsedChunks<Rows>(source: Source, options: ReadOptions<Rows>, reading: Reading) {
  async function* bytes() {
    for await (const chunk of source.open() as AsyncIterable<Buffer>) {
      options.onProgress(chunk.length, reading.lines);
      yield chunk;
    }
  }
  async function* chunks() {
    try {
      yield* readChunks(bytes(), source.chunkBytes);
    } catch (error) {
      throw new Error(`Can't read ${source.name}: ${fileProblem(error)}.`, { cause: error });
    }
  }

  const mostAhead = Math.min(MAX_AHEAD, MAX_AHEAD_IN_ALL / reading.files.length);
  const ahead: ReturnType<typeof options.parse>[] = [];
  for await (const chunk of chunks()) {
    if (ahead.push(options.parse(chunk)) > mostAhead) yield ahead.shift()!;
  }
  yield* ahead;
}

/** One source's rows, a chunk at a time, counted in `reading`. Throws if it has lines and none can be read. */
export async function* readLog<Rows>(source: Source, options: ReadOptions<Rows>, reading: Reading) {
  let linesBefore = 0;
  let anyRead = false;
  let firstUnreadable: UnreadableLine | undefined;
  for await (const { rows, lines, read, unreadable, samples } of parsedChunks(source, options, reading)) {
    for (const sample of samples) {
      const found = { file: source.name, ...sample, line: linesBefore + sample.line };
      firstUnreadable ??= found;
      if (reading.unreadableSamples.length < MAX_SAMPLES) reading.unreadableSamples.push(found);
    }
    linesBefore += lines;
    reading.lines += read + unreadable;
    reading.unreadable += unreadable;
    if (read === 0) continue;
    anyRead = true;
    yield rows;
  }
  if (anyRead || firstUnreadable === undefined) return;
  const { line, problem, text } = firstUnreadable;
  throw new Error(
    `No line of ${source.name} can be read: ${likelyCause(text, problem)}.\n  line ${line}: ${safeText(text)}`,
  );
}
