#!/usr/bin/env node
import { run } from './program';
import { EXIT } from './terminal/terminal';

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader that has seen enough, such as `head`, closes the pipe. The command still ends with its own exit code.
  if (error.code === 'EPIPE') return;
  process.stderr.write(`error: Can't write the output: ${error.message}\n`);
  process.exit(EXIT.badInput);
});
// There is nowhere left to report this one.
process.stderr.on('error', () => {});

void run(process.argv.slice(2), process).then((exitCode) => {
  process.exitCode = exitCode;
});
