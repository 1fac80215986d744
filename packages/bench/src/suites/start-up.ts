import { execFileSync } from 'node:child_process';
import { ROUNDS } from '../harness/contest';
import { printHead, printRow, withSpread } from '../harness/report';

/** Each package, and what an app would have loaded before it anyway. */
const PACKAGES = [
  ['@weirgate/core', ''],
  ['rate-limiter-flexible', ''],
  ['@weirgate/express', 'express'],
  ['express-rate-limit', 'express'],
  ['@weirgate/nestjs', '@nestjs/core'],
  ['@nestjs/throttler', '@nestjs/core'],
  ['@weirgate/core/redis', 'ioredis'],
];

function importMs([name, before]: string[]): number {
  const script = `${before && `require('${before}');`} const at = performance.now(); require('${name}'); performance.now() - at`;
  return Number(execFileSync(process.execPath, ['-p', script], { cwd: __dirname, encoding: 'utf8' }));
}

export function run(): Promise<void> {
  const rounds = Array.from({ length: ROUNDS }, () => PACKAGES.map(importMs));
  printHead('Import time', 'Package', 'Already loaded', 'Milliseconds');
  PACKAGES.forEach(([name, before], index) =>
    printRow(name, before, withSpread(rounds.map((round) => round[index]))),
  );
  return Promise.resolve();
}
