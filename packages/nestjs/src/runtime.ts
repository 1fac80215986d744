import { Logger, type ExecutionContext } from '@nestjs/common';
import type { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { ConfigError, type LimiterOptions } from '@weirgate/core';
import { createGate } from '@weirgate/core/http';
import { prepareAdmin } from './admin.js';
import { appGuardsOf, attach, putFirst } from './enhancers/attach.js';
import { installEdge } from './enhancers/edge.js';
import { createEnforcer, type Enforcer } from './enhancers/enforcer.js';
import type { NestGate, NestRequest, NestResponse, RateLimitModuleOptions } from './options.js';
import { checkFieldResolvers, keepPlacement, warnOfUnseenFailures } from './planning/checks.js';
import { findHandlers } from './planning/handlers.js';
import { indexPlans } from './planning/plan-index.js';
import { compilePlans, needsOutcome, type Settings } from './planning/plans.js';
import { routeOf } from './planning/routes.js';
import { keepHandshakes } from './transports/call.js';
import { createFramework } from './transports/framework.js';

export const RUNTIME = 'weirgate:runtime';

/** Rate limiting in one Nest app, from start-up to shutdown. */
export interface Runtime {
  readonly gate: NestGate;
  readonly enforcer: Enforcer;
  /** Called in an HTTP app, just before Nest registers its routes. */
  configure(): Promise<void>;
  start(): Promise<void>;
  stop(): Promise<void>;
}

function nestLogger(): NonNullable<LimiterOptions['logger']> {
  const logger = new Logger('Weirgate');
  const to = (level: 'log' | 'warn' | 'error') => (details: { code: string }, message: string) =>
    logger[level](`${message} [${details.code}]`);
  return { info: to('log'), warn: to('warn'), error: to('error') };
}

const appsWithRuntime = new WeakSet<ModulesContainer>();

export async function createRuntime(
  { admin, ...options }: RateLimitModuleOptions = {},
  modules: ModulesContainer,
  config: ApplicationConfig,
  adapterHost: HttpAdapterHost,
): Promise<Runtime> {
  if (appsWithRuntime.has(modules)) {
    throw new ConfigError(
      ['RateLimitModule'],
      'it is set up twice in this app. Call forRoot once: the module is global.',
    );
  }
  appsWithRuntime.add(modules);

  const framework = createFramework(adapterHost);
  const gate = createGate<NestRequest, NestResponse>(
    options.limiter ? options : { ...options, logger: options.logger ?? nestLogger() },
    framework,
  );
  const settings: Settings = {
    edge: [options.edge ?? []].flat(),
    defaults: [options.defaults ?? []].flat(),
    denies: Boolean(options.deny?.length),
    isGuarded: (handler) => appGuardsOf(handler, config).some((guard) => guard !== enforcer.firstGuard),
  };

  let compiled: ReturnType<typeof compile> | undefined;
  let releasePlacement: (() => void) | undefined;
  /** Compiles at start-up, or for the first message if a hybrid app's microservice listens before that. */
  const book = () => (compiled ??= compile());
  const enforcer: Enforcer = createEnforcer(
    gate,
    { planOf: (context: ExecutionContext) => book().planOf(context), edge: () => book().edge },
    config,
  );

  /** Runs before Nest reads any handler's enhancers, and again once every provider's class is known. */
  function wire() {
    putFirst(enforcer.firstGuard, config);
    const handlers = findHandlers(modules);
    for (const handler of handlers) attach(handler, needsOutcome(handler, gate, settings), enforcer, config);
    return handlers;
  }

  function compile() {
    const { plans, edge } = compilePlans(
      wire(),
      (handler) => routeOf(handler, config, modules.applicationId),
      gate,
      settings,
    );
    checkFieldResolvers(plans, modules);
    warnOfUnseenFailures(plans, settings, gate.limiter);
    releasePlacement = keepPlacement(gate.limiter, [
      ...plans.flatMap((plan) => plan.policies),
      ...settings.edge.map((name) => gate.policy(name, 'edge')),
    ]);
    framework.setPrefixes(
      config.getGlobalPrefix(),
      plans.flatMap(({ route }) => route?.versionSegments ?? []),
    );
    return { plans, edge, planOf: indexPlans(plans) };
  }

  async function stop() {
    releasePlacement?.();
    if (!options.limiter) await gate.limiter.close();
  }

  /** Nest runs no shutdown hook after a failed start, and an open connection would keep the process alive. */
  async function orStop(step: () => unknown) {
    try {
      await step();
    } catch (error) {
      await stop();
      throw error;
    }
  }

  let installAdmin: ReturnType<typeof prepareAdmin> | undefined;
  await orStop(() => {
    if (admin) installAdmin = prepareAdmin(gate, admin);
    if (wire().some(({ kind }) => kind === 'socket')) keepHandshakes(config);
  });

  return {
    gate,
    enforcer,
    stop,
    configure: () =>
      orStop(() => {
        const { edge, plans } = book();
        installAdmin?.(adapterHost.httpAdapter);
        if (edge) installEdge(adapterHost.httpAdapter, edge, plans);
      }),
    start: () =>
      orStop(() => {
        book();
        return gate.limiter.ready();
      }),
  };
}
