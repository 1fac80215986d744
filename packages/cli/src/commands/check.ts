import { loadConfig } from '@weirgate/core/config';
import type { Command } from 'commander';
import { listBudgets, listEntitlements } from '../check/entitlements';
import { findProblems } from '../check/findings';
import { sectionText } from '../report/text';
import type { Section } from '../report/types';
import { createSetup } from '../setup';
import { examples, EXIT, type Terminal } from '../terminal/terminal';
import { plural, safeText } from '../terminal/text';

function check(file: string) {
  const setup = createSetup(loadConfig(file));
  const { findings, notes } = findProblems(setup);
  return { findings, notes: [...notes], budgets: listBudgets(setup), plans: listEntitlements(setup) };
}

function sectionsOf({ budgets, plans, notes, findings }: ReturnType<typeof check>): Section[] {
  const budgetRows = budgets.map((row) => [
    row.mode === 'shadow' ? `${row.policy} (shadow)` : row.policy,
    row.plan ?? '-',
    row.stage ?? '-',
    row.algorithm,
    row.allowance,
    row.atOnce ?? '-',
    row.mostInOneWindow ?? '-',
  ]);
  const planRows = plans.map((row) => [
    row.plan ?? '-',
    ...Object.values(row.requests),
    row.heldBy.join(', ') || '-',
  ]);
  const sections: Section[] = [
    {
      title: 'What each policy passes, in cost units',
      table: {
        head: ['Policy', 'Plan', 'Stage', 'Algorithm', 'Allowance', 'At once', 'Most in one window'],
        rows: budgetRows,
      },
    },
    {
      title: 'Requests that one client really gets, starting fresh',
      table: { head: ['Plan', 'At once', 'In 1s', 'In 1m', 'In 1h', 'In 1d', 'Held by'], rows: planRows },
    },
    { title: 'Notes', text: notes },
    { title: 'Findings', text: findings.map(({ message }) => message) },
  ];
  return sections.filter(({ table, text }) => (table?.rows ?? text)!.length > 0);
}

export function addCheckCommand(program: Command, terminal: Terminal): void {
  program
    .command('check')
    .summary('validate a config, and see what each plan really gets')
    .description(
      'Validate a config and print what each plan really gets. Exits with 1 if an "edge" limit makes a promise of ' +
        '"defaults" unreachable, or a route costs more than a plan can hold.',
    )
    .argument('<config>', 'a YAML or JSON config')
    .option('--json', 'print JSON')
    .addHelpText(
      'after',
      examples({
        'weirgate check limits.yaml': 'fail a build on a limit that can never be reached',
        'weirgate check limits.yaml --json': 'get the same figures for a script',
      }),
    )
    .action((file: string, { json }: { json?: true }) => {
      const result = check(file);
      const { colors } = terminal;
      const count = result.findings.length;
      if (count > 0) terminal.exitCode = EXIT.findings;
      if (json) return terminal.printJson(result);
      const verdict =
        count > 0
          ? colors.red(`has ${plural(count, 'finding')}.`)
          : colors.green('is valid, with no findings.');
      terminal.print(
        ...sectionsOf(result).map((section) => sectionText(section, colors)),
        `${safeText(file)} ${verdict}`,
      );
    });
}
