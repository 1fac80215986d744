// How `simulate` and `export` are told their policy: by flags, or by its name in a configuration file.
import { ConfigError, type Policy } from '@weirgate/core';
import { loadConfig, type Config } from '@weirgate/core/config';
import { show, suggest, validate, wholeNumber } from '@weirgate/core/internal';
import { createVirtualLimiter } from '@weirgate/core/testing';
import { Option, type Command } from 'commander';
import { compiledPolicyOf, type AppSettings, type Subject } from '../simulator/subject';
import { VARIANTS } from '../simulator/variants';

export interface SubjectFlags {
  config?: string;
  policy?: string;
  plan?: string;
  algorithm?: string;
  limit?: number;
  window?: string;
  capacity?: number;
  maxWait?: string;
  lockout?: string;
  cost?: number;
  by?: string;
}

export const wholeFlag =
  (flag: string, max = 1e12) =>
  (text: string): number =>
    validate(wholeNumber(0, max), text, [flag]);

export const policyFlag = (flags: string, description: string): Option =>
  new Option(flags, description).conflicts('config');

export function addSubjectOptions(command: Command): Command {
  return command
    .addOption(policyFlag('-l, --limit <n>', 'cost units per window').argParser(wholeFlag('--limit')))
    .addOption(policyFlag('-w, --window <duration>', 'such as 10s, 1m or calendar-day'))
    .addOption(
      policyFlag('--capacity <n>', "a token bucket's size (default: the limit)").argParser(
        wholeFlag('--capacity'),
      ),
    )
    .addOption(policyFlag('--max-wait <duration>', "a leaky bucket's longest wait (default: the window)"))
    .addOption(policyFlag('--lockout <duration>', 'the first lockout; later ones grow'))
    .option('--cost <n>', 'what each request costs (default: 1)', wholeFlag('--cost'))
    .option('-c, --config <file>', 'take the policy from a YAML or JSON file')
    .option('--policy <name>', 'which policy of the file; without a file, a name for it')
    .option('--plan <name>', "which of the policy's plans (default: its defaultPlan)");
}

export function policyOfFlags({
  algorithm,
  limit,
  window,
  capacity,
  maxWait,
  lockout,
  by,
}: SubjectFlags): Policy {
  const policy = {
    algorithm,
    limit,
    window,
    capacity,
    maxWait,
    lockout: lockout === undefined ? undefined : { base: lockout },
    by,
  } as Policy;
  return algorithm === 'lockout' ? { ...policy, ...VARIANTS.lockout.policy(policy) } : policy;
}

/** Validates a policy that flags gave, and blames the flag. */
export function subjectOfFlags({ policy: name = 'api', plan, cost }: SubjectFlags, policy: Policy): Subject {
  const subject = { name, policy, plan, cost };
  try {
    compiledPolicyOf(subject);
    return subject;
  } catch (error) {
    if (!(error instanceof ConfigError)) throw error;
    const field = String(error.path[2] ?? 'policy');
    throw new ConfigError([`--${field.replace('maxWait', 'max-wait')}`], error.problem);
  }
}

function chosenName({ policies, defaults }: Config, name: string | undefined): string {
  const names = Object.keys(policies);
  name ??= [names, defaults].find((list) => list?.length === 1)?.[0];
  if (name !== undefined && names.includes(name)) return name;
  const problem =
    name === undefined ? "name one of the file's policies." : `the file has no policy ${show(name)}.`;
  throw new ConfigError(['--policy'], `${problem} ${suggest(name ?? '', names)}`);
}

/** The routes with the costs of other policies taken out. */
function routesOf(routes: Config['routes'] = {}, name: string): AppSettings['routes'] {
  const own = (cost: unknown = 1) =>
    typeof cost === 'object' ? { [name]: (new Map(Object.entries(cost!)).get(name) as unknown) ?? 1 } : cost;
  const entries = Object.entries(routes).map(([route, entry]) => {
    const ranked = typeof entry === 'object' && typeof entry.priority === 'string';
    return [route, ranked ? { ...entry, cost: own(entry.cost) } : own(entry)] as const;
  });
  return entries.length > 0 ? Object.fromEntries(entries) : undefined;
}

export function subjectOfConfig(file: string, flags: SubjectFlags): Subject {
  const config = loadConfig(file);
  const name = chosenName(config, flags.policy);
  const { policies, edge = [], defaults = [name], routes, mode, ...options } = config;
  const [inForce] = createVirtualLimiter({ policies: { [name]: policies[name] }, mode }).policies();
  const list = edge.includes(name) ? 'edge' : defaults.includes(name) ? 'defaults' : undefined;
  return {
    name,
    policy: mode === undefined ? policies[name] : { ...policies[name], mode: inForce.mode },
    plan: flags.plan,
    cost: flags.cost,
    app: { list, routes: list === 'defaults' ? routesOf(routes, name) : undefined, options },
  };
}
