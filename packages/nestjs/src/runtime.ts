import { Logger, type ExecutionContext, type Type } from '@nestjs/common';
import type { ApplicationConfig, HttpAdapterHost, ModulesContainer } from '@nestjs/core';
import { ConfigError, type LimiterOptions } from '@weirgate/core';
import { createGate } from '@weirgate/core/http';
import { attach, putFirst } from './enhancers/attach.js';
import { installEdge } from './enhancers/edge.js';
import { createEnforcer, type Enforcer } from './enhancers/enforcer.js';
import type { NestGate, NestStage, RateLimitModuleOptions } from './options.js';
import { checkFieldResolvers, keepPlacement } from './planning/checks.js';
import { findHandlers } from './planning/handlers.js';
import { compilePlans, needsOutcome, type Plan, type Settings } from './planning/plans.js';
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
  options: RateLimitModuleOptions = {},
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
  const gate: NestGate = createGate(
    options.limiter ? options : { ...options, logger: options.logger ?? nestLogger() },
    framework,
  );
  const settings: Settings = { edge: [options.edge ?? []].flat(), defaults: [options.defaults ?? []].flat() };

  let compiled:
    { byClass: Map<Type, Map<object, Plan>>; plans: Plan[]; edge: NestStage | undefined } | undefined;
  let releasePlacement: (() => void) | undefined;
  const planOf = (context: ExecutionContext) =>
    (compiled ?? compile()).byClass.get(context.getClass())?.get(context.getHandler());
  const enforcer = createEnforcer(gate, { planOf, edge: () => compiled?.edge }, config);
  const firstGuard = { canActivate: (context: ExecutionContext) => enforcer.beforeGuards(context) };

  /** Runs before Nest reads any handler's enhancers, and again once every provider's class is known. */
  function wire() {
    putFirst(firstGuard, config);
    const handlers = findHandlers(modules);
    for (const handler of handlers) attach(handler, needsOutcome(handler, gate, settings), enforcer, config);
    return handlers;
  }

  /** Runs at start-up, or for the first message if a hybrid app's microservice listens before that. */
  function compile() {
    const { plans, edge } = compilePlans(
      wire(),
      (handler) => routeOf(handler, config, modules.applicationId),
      gate,
      settings,
    );
    checkFieldResolvers(plans, modules);
    releasePlacement = keepPlacement(gate.limiter, [
      ...plans.flatMap((plan) => plan.policies),
      ...settings.edge.map((name) => gate.policy(name, 'edge')),
    ]);
    framework.setPrefixes(
      config.getGlobalPrefix(),
      plans.flatMap(({ route }) => route?.versionSegments ?? []),
    );
    const byClass = new Map(plans.map(({ handler }) => [handler.type, new Map<object, Plan>()]));
    for (const plan of plans) byClass.get(plan.handler.type)!.set(plan.handler.method, plan);
    return (compiled = { byClass, plans, edge });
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

  await orStop(() => {
    if (wire().some(({ kind }) => kind === 'socket')) keepHandshakes(config);
  });

  return {
    gate,
    enforcer,
    stop,
    configure: () =>
      orStop(() => {
        const { edge, plans } = compiled ?? compile();
        if (edge) installEdge(adapterHost.httpAdapter, edge, plans);
      }),
    start: () =>
      orStop(() => {
        if (!compiled) compile();
        return gate.limiter.ready();
      }),
  };
}
