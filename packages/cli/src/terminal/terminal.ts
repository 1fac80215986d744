import type { Readable, Writable } from 'node:stream';
import { createColors } from 'picocolors';

export const EXIT = { success: 0, findings: 1, badInput: 2 } as const;

/** The parts of `process` that the command uses. */
export interface Streams {
  readonly stdin: Readable & { isTTY?: boolean };
  readonly stdout: Writable & { isTTY?: boolean; hasColors?: () => boolean };
  readonly stderr: Writable & { isTTY?: boolean };
}

export type Colors = ReturnType<typeof createColors>;

/** A command's way out. To fail, a command throws: the message is printed and the exit code is `EXIT.badInput`. */
export interface Terminal extends Streams {
  /** They change nothing when the output is piped or `NO_COLOR` is set. */
  readonly colors: Colors;
  exitCode: number;
  /** Writes the blocks that are not empty, with a blank line between them. */
  print(...blocks: string[]): void;
  printJson(value: unknown): void;
}

/** JSON leaves these raw, and a terminal may act on them. */
const RAW_IN_JSON = /[\x7f-\x9f\u2028-\u202e\u2066-\u2069]/g;
const jsonEscape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

export function createTerminal({ stdin, stdout, stderr }: Streams): Terminal {
  return {
    stdin,
    stdout,
    stderr,
    colors: createColors(stdout.hasColors?.() ?? false),
    exitCode: EXIT.success,
    print: (...blocks) => void stdout.write(`${blocks.filter(Boolean).join('\n\n')}\n`),
    printJson: (value) =>
      void stdout.write(`${JSON.stringify(value, null, 2).replace(RAW_IN_JSON, jsonEscape)}\n`),
  };
}

/** Help text for `addHelpText('after', ...)`, from command line to what it is for. */
export function examples(lines: Record<string, string>): string {
  const entries = Object.entries(lines).map(([command, purpose]) => `  # ${purpose}\n  ${command}`);
  return `\nExamples:\n${entries.join('\n\n')}`;
}
