import { messageOf } from '@weirgate/core/internal';
import { Command, CommanderError } from 'commander';
import { addCheckCommand } from './commands/check';
import { addExportCommand } from './commands/export';
import { addReplayCommand } from './commands/replay';
import { addSimulateCommand } from './commands/simulate';
import { createTerminal, EXIT, examples, type Streams, type Terminal } from './terminal/terminal';
import { safeLines } from './terminal/text';
import { packageVersion } from './version';

function createProgram(terminal: Terminal): Command {
  const program = new Command('weirgate')
    .description('Choose rate limits with the real engine on a virtual clock.')
    .version(packageVersion())
    .exitOverride()
    .showHelpAfterError('Add --help for options and examples.')
    .configureOutput({
      writeOut: (text) => terminal.stdout.write(text),
      writeErr: (text) => terminal.stderr.write(text),
    })
    .addHelpText(
      'after',
      examples({
        'weirgate replay access.log': 'suggest a limit from real traffic',
        'weirgate check limits.yaml': 'see what each plan really gets',
        'weirgate replay access.log --config limits.yaml': 'see who would have been refused',
      }) + '\n\nExit codes: 0 success, 1 findings, 2 bad usage or input.',
    );
  addCheckCommand(program, terminal);
  addReplayCommand(program, terminal);
  addSimulateCommand(program, terminal);
  addExportCommand(program, terminal);
  return program;
}

/** Runs the command line `args` (without the program's name) and returns its exit code. Never rejects. */
export async function run(args: readonly string[], streams: Streams): Promise<number> {
  const terminal = createTerminal(streams);
  try {
    await createProgram(terminal).parseAsync(args, { from: 'user' });
    return terminal.exitCode;
  } catch (error) {
    // Commander has already printed its own errors, its help and the version.
    if (error instanceof CommanderError) return error.exitCode === 0 ? EXIT.success : EXIT.badInput;
    terminal.stderr.write(`error: ${safeLines(messageOf(error))}\n`);
    return EXIT.badInput;
  }
}
