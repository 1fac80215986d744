import { fileURLToPath } from 'node:url';
import { checkProxySettings } from '../http/gate';
import { compileRoutes } from '../http/routing/routes';
import { checkNames } from '../http/stage';
import type { GateOptions } from '../http/types';
import { compilePolicies } from '../policy/compile';
import type { AnyRequest, AnyResponse, Mode, Policies, Priority } from '../policy/types';
import { ConfigError, show, suggest, validate } from '../policy/validate';
import { parseDocument, type ConfigDocument } from './document';
import { readText } from './read';
import { configSchema } from './schema';
import { isRecord, respell } from './spelling';

type FixedCost = number | Record<string, number>;

/** Plain options, to spread into `createRateLimit` or `RateLimitModule.forRoot`. */
export interface Config extends Pick<
  GateOptions<AnyRequest, AnyResponse>,
  'trustProxy' | 'clientIpHeader' | 'healthChecks' | 'exemptPreflights' | 'allow' | 'deny' | 'headers'
> {
  /**
   * The symbol is never set. Spreading these beside a named policy drops the index signature from their type but
   * keeps the symbol, and a key that is no string makes TypeScript infer `string` for the names, not just that one.
   */
  policies: Policies & { readonly [Symbol.toStringTag]?: never };
  edge?: string[];
  defaults?: string[];
  routes?: Record<string, FixedCost | { cost?: FixedCost; priority: Priority }>;
  exempt?: string[];
  mode?: Mode;
  instances?: number;
  ipv6Prefix?: number;
}

export interface ConfigFile {
  readonly config: Config;
  readonly document: ConfigDocument;
}

export function pathOf(path: string | URL): string {
  if (typeof path === 'string' && path !== '') return path;
  if ((path as URL | undefined)?.protocol === 'file:') return fileURLToPath(path);
  throw new ConfigError(['path'], `expected a file's path, got ${show(path)}.`);
}

/** The checks that start-up makes across options, made here so that a fault is reported with its line. */
function checkFit(config: Config): void {
  const names = [...compilePolicies(config.policies).keys()];
  for (const option of ['edge', 'defaults'] as const) {
    config[option]?.forEach((name, index) => {
      if (names.includes(name)) return;
      throw new ConfigError([option, index], `there is no policy ${show(name)}. ${suggest(name, names)}`);
    });
  }
  for (const { cost, pattern } of compileRoutes(config.routes ?? {}).routes)
    checkNames(cost, names, ['routes', pattern]);
}

function toConfig(data: unknown): Config {
  if (!isRecord(data)) throw new ConfigError([], `expected options such as "policies:", got ${show(data)}.`);
  // A list whose entries are all commented out reads as null.
  const written = Object.fromEntries(
    Object.entries(data).filter(([name, value]) => name !== '$schema' && value !== null),
  );
  const { policies, routes, ...rest } = validate(configSchema, written);
  checkProxySettings(rest);
  const config = { policies: respell(written.policies, policies), ...rest } as Config;
  if (routes) {
    const entries = Object.entries(routes).map(([route, entry]) => [
      route,
      entry.priority ? entry : (entry.cost ?? {}),
    ]);
    config.routes = Object.fromEntries(entries) as Config['routes'];
  }
  checkFit(config);
  return config;
}

export function readConfig(file: string): ConfigFile {
  const document = parseDocument(file, readText(file));
  return { config: document.locating(() => toConfig(document.data)), document };
}

/** Reads and checks a YAML or JSON file. Throws a `ConfigFileError` that gives the line, the option and the fix. */
export const loadConfig = (path: string | URL): Config => readConfig(pathOf(path)).config;
