import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { Readable, Writable } from 'node:stream';
import { run } from '../src';

function collector(isTTY: boolean) {
  const chunks: Buffer[] = [];
  const stream = new Writable({
    write(chunk, _encoding, done) {
      chunks.push(chunk);
      done();
    },
  });
  const terminal = isTTY ? { isTTY, columns: 100, hasColors: () => true } : {};
  return { stream: Object.assign(stream, terminal), text: () => Buffer.concat(chunks).toString() };
}

/** Runs the command in this process. `input` is standard input, in the given pieces. */
export async function weirgate(args: string[], { input = [] as (string | Buffer)[], isTTY = false } = {}) {
  const [stdout, stderr] = [collector(isTTY), collector(isTTY)];
  const stdin = Object.assign(Readable.from(input.map((piece) => Buffer.from(piece))), { isTTY });
  const code = await run(args, { stdin, stdout: stdout.stream, stderr: stderr.stream });
  return { code, stdout: stdout.text(), stderr: stderr.text() };
}

/** A folder that is removed after the test file. The function writes a file there and returns its path. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'weirgate-cli-'));
  afterAll(() => rmSync(folder, { recursive: true }));
  return (name: string, content: string | Buffer = '') => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
}
