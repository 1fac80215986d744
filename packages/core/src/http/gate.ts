import { GLOBAL_IDENTITY } from '../identity/identity';
import type { Engine } from '../limiter/engine-types';
import { createLimiter, engineOf } from '../limiter/limiter';
import type { Limiter } from '../limiter/types';
import type { CompiledPolicy } from '../policy/compiled';
import { ConfigError, validate } from '../policy/validate';
import { compileAccessList } from './address/access-list';
import { createClientFinder } from './address/client';
import { trustEntries } from './address/trust';
import type { GateContext } from './context';
import { explain } from './explain';
import { HeaderStyle } from './reply/headers';
import { Arrival } from './request/arrival';
import { findVisit, type Visit } from './request/visit';
import { compileExemptions } from './routing/exemptions';
import { compileRoutes } from './routing/routes';
import { gateSchema, type GateSettings } from './schema';
import { checkNames, createStage } from './stage';
import type { Framework, Gate, GateOptions } from './types';

/** A policy that finds no identity in this many requests from its start is probably ahead of authentication. */
const MISSES_BEFORE_WARNING = 20;

function limiterFor(settings: GateSettings): Limiter {
  const { limiter, policies = {}, store, mode, instances, logger, ipv6Prefix } = settings;
  if (limiter === undefined) {
    return createLimiter({ policies, store, mode, instances, logger, ipv6Prefix });
  }
  for (const name of ['policies', 'store', 'mode', 'instances', 'logger'] as const) {
    if (settings[name] === undefined) continue;
    throw new ConfigError([name], 'it has no effect beside "limiter". Pass it to createLimiter() instead.');
  }
  if (ipv6Prefix !== undefined) engineOf(limiter).ipv6Prefix = ipv6Prefix;
  return limiter;
}

/** Throws for a header that could never be read, because it is taken only from trusted peers. */
export function checkProxySettings({
  clientIpHeader,
  trustProxy,
}: Pick<GateSettings, 'clientIpHeader' | 'trustProxy'>) {
  const trusted = typeof trustProxy === 'number' ? trustProxy : trustEntries(trustProxy || []).length;
  if (clientIpHeader === undefined || trusted > 0) return;
  throw new ConfigError(
    ['clientIpHeader'],
    'it is read only from trusted proxies. List them in "trustProxy".',
  );
}

function identityWatcher({ log }: Engine): GateContext<unknown, unknown>['watchIdentity'] {
  const misses = new Map<string, number>();
  return ({ name }, found) => {
    const count = found ? -Infinity : (misses.get(name) ?? 0) + 1;
    misses.set(name, count);
    if (count !== MISSES_BEFORE_WARNING) return;
    const message =
      `Policy "${name}" has not found its identity in any of its first ${count} requests and is counting ` +
      'addresses. Check that it runs after authentication, and what "identify" returns.';
    log.warnOnce('WEIRGATE_IDENTITY_NEVER_SEEN', message, name);
  };
}

function createContext<Request, Response>(
  settings: GateSettings,
  framework: Framework<Request, Response>,
): GateContext<Request, Response> {
  const { exempt = [], allow, deny, routes } = settings;
  checkProxySettings(settings);
  const table = routes && compileRoutes(routes);
  const limiter = limiterFor(settings);
  const engine = engineOf(limiter);
  return {
    settings,
    framework,
    limiter,
    engine,
    clients: createClientFinder(settings, (request: Request) => framework.trustProxy(request), engine),
    style: new HeaderStyle(settings.headers),
    isExemptPath: compileExemptions(
      exempt.filter((each) => typeof each === 'string'),
      settings.healthChecks,
    ),
    exemptPredicates: exempt.filter((each) => typeof each === 'function'),
    allow: allow?.length ? compileAccessList(allow) : undefined,
    deny: deny?.length ? compileAccessList(deny) : undefined,
    routes: table,
    calls: new WeakMap(),
    watchIdentity: identityWatcher(engine),
  };
}

/** The HTTP layer that both adapters share. Validates `options` and compiles all that it can. */
export function createGate<Request, Response>(
  options: GateOptions<Request, Response>,
  framework: Framework<Request, Response>,
): Gate<Request, Response> {
  const settings = validate(gateSchema, options);
  const context = createContext(settings, framework);
  const { engine, limiter, calls } = context;

  for (const place of ['edge', 'defaults'] as const)
    for (const name of settings[place] ?? []) engine.require(name, place);
  const known = engine.policies().map(({ name }) => name);
  for (const { cost, pattern } of context.routes?.routes ?? []) checkNames(cost, known, ['routes', pattern]);

  /** A limiter that was passed in may also serve policies that have nothing to do with HTTP. */
  const staged = new Set<string>();
  const isOurs = ({ name }: CompiledPolicy): boolean => settings.limiter === undefined || staged.has(name);
  const requireBy = (policy: CompiledPolicy): void => {
    if (policy.by !== undefined || !(settings.identify ?? settings.apiKey) || !isOurs(policy)) return;
    throw new ConfigError(
      ['policies', policy.name, 'by'],
      `with "${settings.identify ? 'identify' : 'apiKey'}" set, say who is counted: by: 'ip', 'user' or 'client'.`,
    );
  };
  engine.constrain(requireBy);

  function findVisitOf(request: Request): Visit | undefined {
    const raw = framework.rawRequest(request);
    return calls.get(request as object) ?? (raw && findVisit(raw));
  }

  return {
    limiter,
    define: (name, policy, place) => engine.define(name, policy, place),
    policy: (name, place) => engine.require(name, place),
    stage(policies, stageOptions, placement) {
      for (const name of policies) {
        staged.add(name);
        requireBy(engine.require(name, placement.place));
      }
      return createStage(context, policies, stageOptions, placement);
    },
    markThrown: (request) => findVisitOf(request)?.outcome?.markThrown(),
    awaitGuards(request, awaits) {
      const outcome = findVisitOf(request)?.outcome;
      if (outcome) outcome.awaitsGuards = awaits;
    },
    finish(request, ending) {
      findVisitOf(request)?.outcome?.finish(ending);
      calls.get(request as object)?.restart();
    },
    addressOf: (request) =>
      context.clients.find(new Arrival(framework, request, undefined))?.identity ?? GLOBAL_IDENTITY,
    explain: (request) => explain(context, request, engine.policies().filter(isOurs)),
  };
}
