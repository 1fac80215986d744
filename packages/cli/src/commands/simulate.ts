import { duration, numeric, validate } from '@weirgate/core/internal';
import { Option, type Command } from 'commander';
import { PATTERN_NAMES, PATTERNS, simulate, trafficFor, VARIANT_NAMES, VARIANTS } from '../simulator';
import type { PatternName, Subject, Summary, Traffic, VariantName } from '../simulator';
import { rateBudgetOf } from '../simulator/subject';
import type { Numbers } from '../simulator/variants';
import { table } from '../terminal/table';
import { examples, type Terminal } from '../terminal/terminal';
import { formatDuration, formatNumber, safeText } from '../terminal/text';
import {
  addSubjectOptions,
  policyOfFlags,
  subjectOfConfig,
  subjectOfFlags,
  wholeFlag,
  type SubjectFlags,
} from './subject-options';

interface SimulateFlags extends SubjectFlags {
  algorithm?: VariantName | 'gcra' | 'all';
  pattern: PatternName | 'all';
  rate?: number;
  duration?: number;
  seed: number;
  json?: boolean;
}

interface Run {
  readonly traffic: Traffic;
  readonly results: readonly (Summary & { readonly algorithm: string })[];
}

/** Simulated when no numbers are given at all. */
const SAMPLE = { limit: 60, window: '10s' };

/** The numbers of a file's policy, for the plan in question. */
function numbersOf(subject: Subject): Numbers {
  const { rule, windowMs, policy } = rateBudgetOf(subject);
  const { maxWait, lockout } = subject.policy;
  const capacity = policy.algorithm === 'token-bucket' && rule.capacity > 0 ? rule.capacity : undefined;
  return { limit: rule.limit, window: formatDuration(windowMs), capacity, maxWait, lockout };
}

/** Each policy to run, by the name of its row. */
function subjectsOf(flags: SimulateFlags): [string, Subject][] {
  const { config, algorithm } = flags;
  const alone = (subject: Subject): [string, Subject][] => [
    [algorithm ?? rateBudgetOf(subject).policy.algorithm, subject],
  ];
  if (config === undefined) {
    const given = policyOfFlags(
      flags.limit === undefined && flags.window === undefined ? { ...flags, ...SAMPLE } : flags,
    );
    // Only a fixed window can follow the calendar, so there is nothing to compare it with.
    const compares =
      algorithm === 'all' || (algorithm === undefined && !/calendar/i.test(flags.window ?? ''));
    if (!compares) return alone(subjectOfFlags(flags, given));
    return VARIANT_NAMES.map((name) => [name, subjectOfFlags(flags, VARIANTS[name].policy(given))]);
  }
  const subject = subjectOfConfig(config, flags);
  if (algorithm === undefined) return alone(subject);
  const names = algorithm === 'all' ? VARIANT_NAMES : [algorithm === 'gcra' ? 'token-bucket' : algorithm];
  return names.map((name) => [
    name,
    { ...subject, plan: undefined, policy: VARIANTS[name].policy(numbersOf(subject)) },
  ]);
}

function describeRun({ colors }: Terminal, { traffic, results }: Run): string {
  const { label, description } = PATTERNS[traffic.pattern];
  const rate = Number(traffic.perSecond.toPrecision(3));
  const head = ['Algorithm', 'Requests', 'Served', 'Queued', 'Refused', 'Most in any window', 'Worst wait'];
  const rows = results.map(({ algorithm, requests, served, queued, refused, mostInWindow, worstWaitMs }) => [
    algorithm,
    ...[requests, served, queued, refused, mostInWindow],
    worstWaitMs === 0
      ? '-'
      : `${worstWaitMs < 1000 ? worstWaitMs / 1000 : formatNumber(worstWaitMs / 1000)}s`,
  ]);
  return `${colors.bold(label)} (rate ${rate} a second). ${description}\n${table(colors, head, rows)}`;
}

function runSimulation(terminal: Terminal, flags: SimulateFlags): void {
  const subjects = subjectsOf(flags);
  const [[, first]] = subjects;
  const { rule, windowMs, plan = flags.plan } = rateBudgetOf(first);
  const { seed, cost = 1 } = flags;
  const runs = (flags.pattern === 'all' ? PATTERN_NAMES : [flags.pattern]).map((pattern): Run => {
    const traffic = trafficFor(first, { pattern, perSecond: flags.rate, durationMs: flags.duration, seed });
    return {
      traffic,
      results: subjects.map(([algorithm, subject]) => ({ algorithm, ...simulate(subject, traffic) })),
    };
  });
  const { durationMs } = runs[0].traffic;

  if (flags.json) {
    const results = runs.flatMap(({ traffic: { pattern, perSecond }, results }) =>
      results.map((result) => ({ pattern, perSecond, ...result })),
    );
    return terminal.printJson({
      policy: first.name,
      plan,
      limit: rule.limit,
      windowMs,
      cost,
      durationMs,
      seed,
      results,
    });
  }
  const whose =
    flags.config === undefined ? '' : `${first.name}${plan === undefined ? '' : `, plan ${plan}`}: `;
  const numbers = `${formatNumber(rule.limit)} per ${formatDuration(windowMs)}${cost === 1 ? '' : ` at a cost of ${cost}`}`;
  terminal.print(
    `${terminal.colors.bold(safeText(whose + numbers))}, one key for ${formatDuration(durationMs)}, seed ${seed}`,
    ...runs.map((run) => describeRun(terminal, run)),
  );
}

export function addSimulateCommand(program: Command, terminal: Terminal): void {
  const rate = numeric('a number of requests a second, above 0', (perSecond) => perSecond > 0);
  const command = program
    .command('simulate')
    .description('run seeded traffic against one algorithm or all')
    .addOption(
      new Option('-a, --algorithm <name>', "default: all, or the file's own").choices([
        ...VARIANT_NAMES,
        'gcra',
        'all',
      ]),
    )
    .addOption(
      new Option('-p, --pattern <name>', 'the traffic').choices([...PATTERN_NAMES, 'all']).default('all'),
    );
  addSubjectOptions(command)
    .option('--rate <n>', 'requests a second (default: suits the pattern)', (text) =>
      validate(rate, text, ['--rate']),
    )
    .option('--duration <duration>', 'how long to run (default: 6 windows)', (text) =>
      validate(duration(), text, ['--duration']),
    )
    .option('--seed <n>', 'the same seed gives the same traffic', wholeFlag('--seed', 2 ** 32 - 1), 1)
    .option('--json', 'print the results as JSON')
    .addHelpText(
      'after',
      examples({
        'weirgate simulate --limit 60 --window 10s --pattern boundary':
          'compare the algorithms at a boundary',
        'weirgate simulate -a leaky-bucket -l 10 -w 1s --max-wait 2s --rate 15':
          'see how long requests queue',
        'weirgate simulate --config limits.yaml --policy api --plan pro --json': 'try a policy of your own',
      }),
    )
    .action((flags: SimulateFlags) => runSimulation(terminal, flags));
}
