import { createReadStream, statSync } from 'node:fs';
import type { Readable } from 'node:stream';
import { getSystemErrorMap } from 'node:util';
import { messageOf } from '@weirgate/core/internal';

/** All are open at once, to be merged by time. */
const MAX_FILES = 2000;

export interface Source {
  readonly name: string;
  /** Undefined for a pipe. */
  readonly bytes: number | undefined;
  /** How much to read, or to unzip, at a time. */
  readonly chunkBytes: number;
  open(): Readable;
}

/** A failure of the file system or of zlib, in plain words. */
export function fileProblem(error: unknown): string {
  const { code, errno } = error as NodeJS.ErrnoException;
  if (code?.startsWith('Z_')) return `its gzip data is cut short or damaged (${messageOf(error)})`;
  return getSystemErrorMap().get(errno ?? 0)?.[1] ?? messageOf(error);
}

function statOf(path: string) {
  try {
    return statSync(path, { bigint: true });
  } catch (error) {
    throw new Error(`Can't read ${path}: ${fileProblem(error)}.`, { cause: error });
  }
}

/** Sorted, so that the order of the arguments can't change a report. A file that is named twice counts once. */
export function findSources(paths: readonly string[], stdin: Readable): Source[] {
  if (paths.length > MAX_FILES) throw new Error(`Name at most ${MAX_FILES} logs; got ${paths.length}.`);
  // Large reads are quicker, but each open file holds a few.
  const chunkBytes = paths.length > 20 ? 32_768 : 262_144;
  const sources = new Map<string, Source>();
  for (const name of [...paths].sort()) {
    if (name === '-') {
      sources.set(name, { name: 'standard input', bytes: undefined, chunkBytes, open: () => stdin });
      continue;
    }
    const stats = statOf(name);
    if (stats.isDirectory())
      throw new Error(`${name} is a folder. Name the logs in it, as in ${name}/access.log*.`);
    const bytes = stats.isFile() ? Number(stats.size) : undefined;
    sources.set(stats.ino ? `${stats.dev}:${stats.ino}` : name, {
      name,
      bytes,
      chunkBytes,
      open: () => createReadStream(name, { highWaterMark: chunkBytes }),
    });
  }
  return [...sources.values()];
}
