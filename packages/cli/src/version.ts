import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** This folder is `dist` in `@weirgate/cli`, and `dist/cli` in the root package. */
export function packageVersion(): string {
  const own = join(__dirname, '../package.json');
  const manifest = existsSync(own) ? own : join(__dirname, '../../package.json');
  return (JSON.parse(readFileSync(manifest, 'utf8')) as { version: string }).version;
}
