import type { IncomingMessage } from 'node:http';
import type { Priority } from '../policy/types';
import { ConfigError, suggest, validate, type Path } from '../policy/validate';
import { after, firstOf } from './awaitable';
import type { GateContext } from './context';
import { Arrival } from './request/arrival';
import { passFreely } from './request/expose';
import { Passage, type Verdict } from './request/passage';
import { Visit, visitOf } from './request/visit';
import { mayBeHealthCheck } from './routing/exemptions';
import { ceilingOf, compileRoutes, type RouteTable } from './routing/routes';
import { stageSchema, type Price } from './schema';
import type { Placement, Stage, StageOptions } from './types';

/** A stage as it was validated at start-up. */
export interface StagePlan<Request, Response> {
  readonly gate: GateContext<Request, Response>;
  readonly policies: readonly string[];
  readonly cost: Price | undefined;
  readonly table: RouteTable | undefined;
  readonly priority: Priority | undefined;
  readonly route: string | undefined;
  readonly perCall: boolean;
  readonly provisional: Placement['provisional'];
  readonly confirms: Placement['confirms'];
}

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
  { place, route, perCall = false, provisional, confirms }: Placement,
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
  function visitFor(request: Request, raw: IncomingMessage | undefined): Visit {
    if (raw && !perCall) return visitOf(raw);
    const visit = gate.calls.get(request as object) ?? new Visit();
    gate.calls.set(request as object, visit);
    return visit;
  }

  const listsPaths = settings.exempt?.some((each) => typeof each === 'string') ?? false;

  /** A resolver or a message is not the HTTP request that carried it, so that request exempts nothing. */
  function isExemptRequest(arrival: Arrival<Request, Response>): boolean {
    const { raw } = arrival;
    if (!raw || perCall) return false;
    if (settings.exemptPreflights && isPreflight(raw)) return true;
    if (!listsPaths && !mayBeHealthCheck(raw.url ?? '')) return false;
    return gate.isExemptPath(arrival.method, arrival.paths, arrival.placedOn);
  }

  const pass = (arrival: Arrival<Request, Response>): Verdict =>
    new Passage(plan, arrival, visitFor(arrival.request, arrival.raw)).run();

  function run(request: Request, response: Response | undefined): Verdict {
    const arrival = new Arrival(framework, request, response);
    if (isExemptRequest(arrival)) return passFreely(request);
    if (exemptPredicates.length === 0) return pass(arrival);
    const exempt = firstOf(exemptPredicates, (predicate) =>
      after(predicate(request), (yes) => yes || undefined),
    );
    return after(exempt, (yes) => (yes ? passFreely(request) : pass(arrival)));
  }

  return { run };
}
