import { pipeline, Readable } from 'node:stream';
import { StringDecoder } from 'node:string_decoder';
import { createGunzip } from 'node:zlib';

export const MAX_LINE_LENGTH = 262_144;
const CHUNK_BYTES = 65_536;
const GZIP_MAGIC = 0x1f;
/** A carriage return at the end of a chunk waits to see whether a line feed follows. */
const LINE_END = /\r(?=[^\n])|\n/;

async function* unzipped(bytes: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
  const chunks = bytes[Symbol.asyncIterator]();
  const first = await chunks.next();
  if (first.done) return;
  const whole = (async function* () {
    yield first.value;
    yield* { [Symbol.asyncIterator]: () => chunks };
  })();
  if (first.value[0] !== GZIP_MAGIC) return yield* whole;
  // The pipeline passes an error on to the last stream, whose reader throws it.
  yield* pipeline(
    Readable.from(whole, { objectMode: false }),
    createGunzip({ chunkSize: CHUNK_BYTES }),
    () => {},
  );
}

/**
 * The lines of plain or gzipped UTF-8, a chunk's worth at a time. A line over `MAX_LINE_LENGTH` comes out cut,
 * but still over it.
 */
export async function* readLines(bytes: AsyncIterable<Buffer>): AsyncGenerator<string[]> {
  const decoder = new StringDecoder('utf8');
  let unfinished = '';
  for await (const chunk of unzipped(bytes)) {
    const text = unfinished + decoder.write(chunk);
    const lines = text.split(text.includes('\r') ? LINE_END : '\n');
    unfinished = lines.pop()!.slice(0, MAX_LINE_LENGTH + 1);
    yield lines;
  }
  if (unfinished !== '') yield [unfinished];
}
