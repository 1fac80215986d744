// The ACL rule in the manual is the one under test.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';

const page = readFileSync(join(__dirname, '../../docs/stores.md'), 'utf8');

export const RIGHTS = /ACL SETUSER weirgate (.*)/.exec(page)[1].split(' ');
export const PASSWORD = RIGHTS.find((word) => word.startsWith('>')).slice(1);
