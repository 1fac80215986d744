import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

/** A folder that is removed after the suite, and a function that saves a file in it and returns the path. */
export function scratchFolder() {
  const folder = mkdtempSync(join(tmpdir(), 'weirgate-config-'));
  afterAll(() => rmSync(folder, { recursive: true, force: true }));
  const save = (name: string, content: string | Buffer) => {
    writeFileSync(join(folder, name), content);
    return join(folder, name);
  };
  return { folder, save };
}
