import { accessSync, constants, existsSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { type Config, loadConfig } from '@weirgate/core/config';
import { httpDataEntries } from '@weirgate/core/http';
import { duration, numeric, show, validate, wholeNumber } from '@weirgate/core/internal';
import { type Command, Option } from 'commander';
import { type Field, FIELDS } from '../logs/json-format';
import { fileProblem, findSources } from '../logs/sources';
import { describeReplay, describeSurvey } from '../replay/describe';
import type { TrafficOptions } from '../replay/traffic';
import { replayWithPolicies } from '../replay/with-policies';
import { type SurveyOptions, surveyTraffic } from '../replay/without-policies';
import { reportHtml } from '../report/html';
import { reportText } from '../report/text';
import { createSetup } from '../setup';
import { createProgress } from '../terminal/progress';
import { examples, type Terminal } from '../terminal/terminal';

interface Flags extends Partial<Record<`${Field}Field`, string>> {
  config?: string;
  policy?: string[];
  plan?: string;
  by: SurveyOptions['by'];
  window: string;
  headroom: string;
  trustProxy?: string;
  mount?: string;
  reorder: string;
  top: string;
  json?: true;
  html?: string | true;
}

const FIELD_HELP: Record<Field, [flag: string, meaning: string]> = {
  time: ['time', 'the time'],
  ip: ['ip', "the client's address"],
  forwarded: ['forwarded', "X-Forwarded-For, or the config's clientIpHeader"],
  method: ['method', 'the method'],
  path: ['path', 'the path, the URL or the request line'],
  status: ['status', 'the status'],
  user: ['user', 'the user'],
  apiKey: ['api-key', "the API key's id"],
  tenant: ['tenant', 'the tenant'],
  plan: ['plan', 'the plan'],
};

const headroomSchema = numeric('a factor from 1 to 100', (factor) => factor >= 1 && factor <= 100);

/** Checked before a long replay. The name rule keeps `--html access.log` from overwriting a log. */
function checkPageFile(file: string): void {
  if (!/\.html?$/i.test(file)) {
    throw new Error(
      `--html: expected a file name that ends in .html, got ${show(file)}. Name the logs before --html.`,
    );
  }
  try {
    accessSync(existsSync(file) ? file : dirname(file), constants.W_OK);
  } catch (error) {
    throw new Error(`Can't write ${file}: ${fileProblem(error)}.`, { cause: error });
  }
}

function configOf(flags: Flags): Config {
  if (flags.config === undefined && (flags.policy ?? flags.plan) !== undefined) {
    throw new Error('--policy and --plan choose from a config. Pass one with --config.');
  }
  const config = flags.config === undefined ? { policies: {} } : loadConfig(flags.config);
  if (flags.trustProxy === undefined) return config;
  const trustProxy = validate(httpDataEntries.trustProxy, flags.trustProxy, ['--trust-proxy']);
  return { ...config, trustProxy };
}

async function analyse(flags: Flags, traffic: TrafficOptions) {
  const setup = createSetup(configOf(flags));
  if (flags.config !== undefined) {
    const result = await replayWithPolicies(setup, { ...traffic, only: flags.policy, plan: flags.plan });
    return { result, report: describeReplay(result) };
  }
  const result = await surveyTraffic(setup, {
    ...traffic,
    by: flags.by,
    windowMs: validate(duration(1000), flags.window, ['--window']),
    headroom: validate(headroomSchema, flags.headroom, ['--headroom']),
  });
  return { result, report: describeSurvey(result) };
}

async function replay(logs: string[], flags: Flags, terminal: Terminal): Promise<void> {
  const { html, json } = flags;
  if (typeof html === 'string') checkPageFile(html);
  if (html === true && json)
    throw new Error('--json and --html both write to standard output. Give --html a file.');
  if (logs.length === 0 && terminal.stdin.isTTY)
    throw new Error('Name a log, as in: weirgate replay access.log');
  const sources = findSources(logs.length > 0 ? logs : ['-'], terminal.stdin);
  const progress = createProgress(
    terminal,
    sources.reduce((sum, { bytes }) => sum + (bytes ?? NaN), 0) || undefined,
  );
  const { result, report } = await analyse(flags, {
    sources,
    fields: Object.fromEntries(FIELDS.map((field) => [field, flags[`${field}Field`]])),
    reorderMs: validate(duration(0), flags.reorder, ['--reorder']),
    mount: flags.mount?.toLowerCase().replace(/^\/?(.*?)\/?$/, '/$1'),
    top: validate(wholeNumber(1, 10_000), flags.top, ['--top']),
    onProgress: progress.advance,
  }).finally(progress.stop);

  if (html === true) return terminal.print(reportHtml(report));
  if (json) terminal.printJson(result);
  else terminal.print(reportText(report, terminal.colors));
  if (html !== undefined) writeFileSync(html, reportHtml(report));
}

export function addReplayCommand(program: Command, terminal: Terminal): void {
  const noConfig = (flags: string, meaning: string, value: string) =>
    new Option(flags, meaning).default(value, value).conflicts('config');
  const command = program
    .command('replay')
    .summary('run access logs through your limits, or get a limit suggested')
    .description(
      'Run access logs through the limits of a config, and see who would have been refused. Without a config, ' +
        "measure each client's peak rate and get a limit suggested.",
    )
    .argument(
      '[log...]',
      'common, combined or JSON lines, plain or gzip, in any order; - or none for standard input',
    )
    .optionsGroup('With a config:')
    .option('-c, --config <file>', 'a YAML or JSON config')
    .option(
      '--policy <names>',
      'replay only these policies, separated by commas',
      (names, earlier: string[] = []) => [...earlier, ...names.split(',').map((name) => name.trim())],
    )
    .option('--plan <name>', 'the plan of requests that the log gives none')
    .optionsGroup('Without a config:')
    .addOption(
      noConfig('--by <kind>', 'who is counted', 'ip').choices(['ip', 'user', 'apiKey', 'tenant', 'client']),
    )
    .addOption(noConfig('--window <duration>', 'the stretch that a peak is measured over', '1m'))
    .addOption(noConfig('--headroom <factor>', 'room to leave above the 99th percentile', '1.5'))
    .optionsGroup('Reading:')
    .option(
      '--trust-proxy <proxies>',
      "whose X-Forwarded-For to believe: CIDRs, 'private', 'loopback' or a hop count",
    )
    .option('--mount <prefix>', 'a path prefix that routes and exemptions also match below')
    .option('--reorder <duration>', 'how far out of order lines may be', '5m')
    .optionsGroup('Fields of JSON lines (usual names are found unasked; nest with dots):');
  for (const [flag, meaning] of Object.values(FIELD_HELP)) command.option(`--${flag}-field <name>`, meaning);
  command
    .optionsGroup('Output:')
    .option('--json', 'print JSON')
    .option('--html [file]', 'write a page with charts, to the file or to standard output')
    .option('--top <rows>', 'the most rows in a table', '20')
    .addHelpText(
      'after',
      examples({
        'weirgate replay access.log': 'suggest a limit',
        'weirgate replay /var/log/nginx/access.log* -c limits.yaml --html report.html':
          'try a config on rotated logs',
        'kubectl logs deploy/api | weirgate replay --user-field auth.sub --by user':
          'read JSON lines from a pipe',
      }),
    )
    .action((logs: string[], flags: Flags) => replay(logs, flags, terminal));
}
