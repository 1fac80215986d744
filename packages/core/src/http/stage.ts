import type { IncomingMessage } from 'node:http';
import { ConfigError, suggest, validate, type Path } from '../policy/validate';
import { after, firstOf, soon } from './awaitable';
import type { GateContext, StagePlan } from './context';
import { Arrival } from './request/arrival';
import { shareHiddenClasses } from './request/hidden-class';
import { Passage, type Verdict } from './request/passage';
import { passFreely } from './request/request-decision';
import { beginVisit, findVisit, Visit } from './request/visit';
import { mayBeHealthCheck } from './routing/exemptions';
import { ceilingOf, compileRoutes } from './routing/routes';
import { stageSchema, type Price } from './schema';
import type { Placement, Stage, StageOptions } from './types';

const isPreflight = ({ method, headers }: IncomingMessage): boolean =>
  method === 'OPTIONS' &&
  headers.origin !== undefined &&
  headers['access-control-request-method'] !== undefined;

/** Throws if a cost is given for a policy that is not among `known`. */
export function checkNames(price: Price | undefined, known: readonly string[], path: Path): void {
  const unknown = typeof price === 'object' && Object.keys(price).find((name) => !known.includes(name));
  if (unknown)
    throw new ConfigError([...path, unknown], `no such policy applies here. ${suggest(unknown, known)}`);
}

export function createStage<Request, Response>(
  gate: GateContext<Request, Response>,
  names: readonly string[],
  options: StageOptions<Request>,
  { place, route, placedOn, perCall = false, provisional, confirms }: Placement,
): Stage<Request, Response> {
  const { framework, settings, exemptPredicates } = gate;
  const policies = [...new Set(names)];
  const { cost, priority, routes } = validate(stageSchema, options, [place]);
  const table = routes && compileRoutes(routes, [place, 'routes'], ceilingOf(cost));
  const plan: StagePlan<Request, Response> = {
    gate,
    policies,
    cost,
    table,
    priority,
    route,
    perCall,
    provisional,
    confirms,
  };

  checkNames(cost, policies, [place, 'cost']);
  for (const each of table?.routes ?? []) checkNames(each.cost, policies, [place, 'routes', each.pattern]);

  /** A call's stages share a visit, which `gate.finish` ends, so the same object may stand for the next call. */
  function visitOfCall(call: object): Visit {
    const visit = gate.calls.get(call) ?? new Visit();
    gate.calls.set(call, visit);
    return visit;
  }

  function visitFor(request: Request, response: Response | undefined): Visit {
    const raw = perCall ? undefined : framework.rawRequest(request);
    if (!raw) return visitOfCall(request as object);
    const known = findVisit(raw);
    if (known) return known;
    if (response !== undefined) shareHiddenClasses(raw, framework.rawResponse(response));
    return beginVisit(raw);
  }

  const listsPaths = settings.exempt?.some((each) => typeof each === 'string') ?? false;

  /** A resolver or a message is not the HTTP request that carried it, so that request exempts nothing. */
  function isExemptRequest(arrival: Arrival<Request, Response>): boolean {
    const { raw } = arrival;
    if (!raw || perCall) return false;
    if (settings.exemptPreflights && isPreflight(raw)) return true;
    if (!listsPaths && !mayBeHealthCheck(raw.url ?? '')) return false;
    return gate.isExemptPath(arrival.method, arrival.paths, placedOn ?? arrival.placedOn);
  }

  function run(request: Request, response: Response | undefined): Verdict {
    const visit = visitFor(request, response);
    const arrival = new Arrival(framework, request, response);
    if (isExemptRequest(arrival)) return passFreely(request);
    if (exemptPredicates.length === 0) return new Passage(plan, arrival, visit).run();
    const exempt = firstOf(exemptPredicates, (predicate) =>
      after(soon(predicate(request)), (yes) => yes || undefined),
    );
    return after(exempt, (yes) => (yes ? passFreely(request) : new Passage(plan, arrival, visit).run()));
  }

  return { run };
}
