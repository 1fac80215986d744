import { isAscii } from 'node:buffer';
import { pipeline, Readable } from 'node:stream';
import { createGunzip } from 'node:zlib';

export const MAX_LINE_LENGTH = 262_144;
/** So many bytes are over that length in any script. */
const MAX_LINE_BYTES = 4 * MAX_LINE_LENGTH;
const GZIP_MAGIC = 0x1f;
const CARRIAGE_RETURN = 0x0d;

async function* unzipped(bytes: AsyncIterable<Buffer>, chunkSize: number): AsyncGenerator<Buffer> {
  const chunks = bytes[Symbol.asyncIterator]();
  const first = await chunks.next();
  if (first.done) return;
  const whole = (async function* () {
    yield first.value;
    yield* { [Symbol.asyncIterator]: () => chunks };
  })();
  if (first.value[0] !== GZIP_MAGIC) return yield* whole;
  // The pipeline passes an error on to the last stream, whose reader throws it.
  yield* pipeline(Readable.from(whole, { objectMode: false }), createGunzip({ chunkSize }), () => {});
}

/**
 * Plain or gzipped UTF-8 in chunks of whole lines, so that each chunk can be parsed by itself. A line over
 * `MAX_LINE_LENGTH` may come out with a part missing, but still over it.
 */
export async function* readChunks(bytes: AsyncIterable<Buffer>, chunkBytes: number): AsyncGenerator<Buffer> {
  let unfinished: Buffer = Buffer.alloc(0);
  for await (const piece of unzipped(bytes, chunkBytes)) {
    // A carriage return at the very end waits to see whether a line feed follows.
    const end = Math.max(piece.lastIndexOf('\n'), piece.subarray(0, -1).lastIndexOf('\r')) + 1;
    if (end > 0) {
      yield Buffer.concat([unfinished, piece.subarray(0, end)]);
      unfinished = piece.subarray(end);
    } else if (unfinished.at(-1) === CARRIAGE_RETURN && piece.length > 0) {
      yield unfinished;
      unfinished = piece;
    } else {
      unfinished = Buffer.concat([unfinished.subarray(0, MAX_LINE_BYTES), piece]);
    }
  }
  if (unfinished.length > 0) yield unfinished;
}

export function linesOf(chunk: Uint8Array): string[] {
  // ASCII needs no decoding, only copying.
  const encoding = isAscii(chunk) ? 'latin1' : 'utf8';
  const text = Buffer.from(chunk.buffer, chunk.byteOffset, chunk.length).toString(encoding);
  const lines = text.split(text.includes('\r') ? /\r\n?|\n/ : '\n');
  if (lines.at(-1) === '') lines.pop();
  return lines;
}
