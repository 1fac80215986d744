import { detach } from '@weirgate/core/internal';
import { type FieldNames, jsonLineParser } from './json-format';
import { linesOf, MAX_LINE_LENGTH } from './lines';
import { parseTextLine } from './text-format';
import type { LogEntry, Problem } from './types';

export const MAX_SAMPLES = 5;
const SAMPLE_LENGTH = 120;
const TOO_LONG = `longer than ${MAX_LINE_LENGTH} characters`;

export interface Sample {
  readonly line: number;
  readonly problem: Problem;
  readonly text: string;
}

export interface ParsedChunk<Rows> {
  readonly rows: Rows;
  /** Blank ones too. */
  readonly lines: number;
  readonly read: number;
  readonly unreadable: number;
  /** The first unreadable lines, numbered from the start of the chunk. */
  readonly samples: Sample[];
}

/** `add` puts an entry among a chunk's rows, which must keep none of its strings, or says why it can't. */
export function chunkParser<Rows>(
  fields: FieldNames,
  noRows: () => Rows,
  add: (entry: LogEntry, rows: Rows) => Problem | undefined,
) {
  const parseJsonLine = jsonLineParser(fields);
  function take(line: string, rows: Rows): Problem | undefined {
    const entry = line[0] === '{' ? parseJsonLine(line) : parseTextLine(line);
    return typeof entry === 'string' ? entry : add(entry, rows);
  }

  return (chunk: Uint8Array): ParsedChunk<Rows> => {
    const parsed = { rows: noRows(), lines: 0, read: 0, unreadable: 0, samples: [] as Sample[] };
    for (const raw of linesOf(chunk)) {
      parsed.lines++;
      // This also drops a byte-order mark.
      const line = raw.trim();
      if (line === '') continue;
      const problem = raw.length > MAX_LINE_LENGTH ? TOO_LONG : take(line, parsed.rows);
      if (problem === undefined) parsed.read++;
      else if (parsed.unreadable++ < MAX_SAMPLES)
        parsed.samples.push({ line: parsed.lines, problem, text: detach(line.slice(0, SAMPLE_LENGTH)) });
    }
    return parsed;
  };
}
