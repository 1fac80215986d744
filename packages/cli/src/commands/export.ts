import { Argument, type Command } from 'commander';
import { TARGET_NAMES, TARGETS, type TargetName } from '../simulator';
import { EXIT, examples, type Terminal } from '../terminal/terminal';
import {
  addSubjectOptions,
  policyFlag,
  policyOfFlags,
  subjectOfConfig,
  subjectOfFlags,
  type SubjectFlags,
} from './subject-options';

interface ExportFlags extends SubjectFlags {
  approximate?: boolean;
}

function exportSetup(terminal: Terminal, target: TargetName, flags: ExportFlags): void {
  const subject =
    flags.config === undefined
      ? subjectOfFlags(flags, policyOfFlags(flags))
      : subjectOfConfig(flags.config, flags);
  const { label, write } = TARGETS[target];
  const { text, gaps } = write(subject);
  if (gaps.length > 0) {
    terminal.stderr.write(
      `${label} cannot express this policy:\n${gaps.map((gap) => `  - ${gap}\n`).join('')}`,
    );
    if (!flags.approximate) {
      terminal.stderr.write('Nothing was written. Add --approximate for the nearest that it can do.\n');
      terminal.exitCode = EXIT.findings;
      return;
    }
  }
  terminal.stdout.write(text);
}

export function addExportCommand(program: Command, terminal: Terminal): void {
  const command = program
    .command('export')
    .description('write the set-up for a policy')
    .addArgument(new Argument('<target>', 'what will enforce it').choices(TARGET_NAMES))
    .addOption(
      policyFlag('-a, --algorithm <name>', "any policy's algorithm, or lockout (default: token-bucket)"),
    );
  addSubjectOptions(command)
    .addOption(policyFlag('--by <who>', 'ip, user, apiKey, tenant, client or global (default: ip)'))
    .option('--approximate', 'where the target cannot express the policy, write the nearest that it can')
    .addHelpText(
      'after',
      examples({
        'weirgate export express --limit 100 --window 1m --capacity 20 > app.ts': 'an Express app',
        'weirgate export nestjs --config limits.yaml --policy api': 'a Nest module, from a file',
        'weirgate export nginx --limit 10 --window 1s > limit.conf': 'limit_req, for the http block',
        'weirgate export redis -a sliding-log -l 5 -w 15m > limit.lua': 'a script for any language',
      }) + '\n\nExits with 1, and writes nothing, if the target cannot express the policy.',
    )
    .action((target: TargetName, flags: ExportFlags) => exportSetup(terminal, target, flags));
}
