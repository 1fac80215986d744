import type { AbstractHttpAdapter } from '@nestjs/core';
import { middlewareFor, pathOf, type Next } from '@weirgate/core/http';
import type { NestStage } from '../options.js';
import type { Plan } from '../planning/plans.js';
import { patternSource } from '../planning/routes.js';
import { sendStop, type HttpRequest, type HttpResponse } from '../transports/platform.js';

/** By request: the plan whose own edge it met because of its path. The first guard checks that guess. */
export const guessedPlans = new WeakMap<object, Plan>();

/** The edge comes before routing, so it finds the handlers that skip it by their paths. */
function planGuesser(plans: readonly Plan[]): (request: HttpRequest) => Plan | undefined {
  const candidates = plans
    .filter(({ ownEdge }) => ownEdge)
    // Too small a charge is made up later; too large a one can't be.
    .sort((a, b) => Number(!!a.ownEdge!.stage) - Number(!!b.ownEdge!.stage))
    .map((plan) => {
      const { method, paths } = plan.route!;
      const methods = { ALL: '\\S+', GET: '(?:GET|HEAD)' }[method] ?? method;
      return { plan, pattern: new RegExp(`^${methods} (?:${paths.map(patternSource).join('|')})/?$`, 'i') };
    });
  if (candidates.length === 0) return () => undefined;
  const any = new RegExp(candidates.map(({ pattern }) => pattern.source).join('|'), 'i');
  return ({ method, url = '' }) => {
    const line = `${method} ${pathOf(url)}`;
    return any.test(line) ? candidates.find(({ pattern }) => pattern.test(line))?.plan : undefined;
  };
}

/** Runs `edge` on every HTTP request: after CORS, and before Nest routes it. */
export function installEdge(adapter: AbstractHttpAdapter, edge: NestStage, plans: readonly Plan[]): void {
  const guess = planGuesser(plans);
  const stage = {
    run(request: HttpRequest, response: HttpResponse) {
      const plan = guess(request);
      if (plan) guessedPlans.set(request, plan);
      return (plan ? plan.ownEdge!.stage : edge)?.run(request, response);
    },
  };
  const run = middlewareFor(stage, sendStop);

  if (adapter.getType() === 'fastify') {
    adapter.getInstance<{ addHook(name: string, hook: typeof run): void }>().addHook('onRequest', run);
    return;
  }
  // Express has parsed the body by now, and after a failure it calls only middleware with four parameters.
  adapter.use((parseError: unknown, request: HttpRequest, response: HttpResponse, next: Next) =>
    run(request, response, (error) => next(error ?? parseError)),
  );
  adapter.use(run);
}
