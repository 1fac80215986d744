import * as v from 'valibot';
import { policyNameSchema, policySchema, RENAMED } from '../policy/schema';
import type { Policy } from '../policy/types';
import { ConfigError, options as optionsObject, validate } from '../policy/validate';
import { engineOf } from '../limiter/limiter';
import { createGate } from './gate';
import { gateEntries, RENAMED_HTTP_OPTIONS, stageEntries } from './schema';
import type { Framework, Gate, GateOptions, Stage, StageOptions } from './types';

/** One policy, its costs and any HTTP option, side by side. */
export interface InlineOptions<Request, Response>
  extends
    Policy<Request, Response>,
    StageOptions<Request>,
    Omit<GateOptions<Request, Response>, 'policies' | 'edge' | 'defaults'> {
  /** Names the budget in headers, events and the store. Required with a shared store. Default `'default'`. */
  name?: string;
}

const { policies: _policies, edge: _edge, defaults: _defaults, ...httpEntries } = gateEntries;
const MANY = 'This call takes one policy. Use createRateLimit() for several.';

const inlineSchema = optionsObject(
  { ...httpEntries, ...stageEntries, ...policySchema.entries, name: v.optional(policyNameSchema) },
  { ...RENAMED, ...RENAMED_HTTP_OPTIONS, policies: MANY, edge: MANY, defaults: MANY },
);

/** How many unnamed policies each store or limiter has, so that no two share a counter. */
const unnamed = new WeakMap<object, number>();

function nameWithin(owner: object): string {
  const count = (unnamed.get(owner) ?? 0) + 1;
  unnamed.set(owner, count);
  return count === 1 ? 'default' : `default-${count}`;
}

/** A gate with a single policy and a single stage. */
export function createInlineGate<Request, Response>(
  options: InlineOptions<Request, Response>,
  framework: Framework<Request, Response>,
  place: string,
): { gate: Gate<Request, Response>; stage: Stage<Request, Response> } {
  validate(inlineSchema, options, [place]);
  const { name, cost, routes, priority, ...rest } = options;
  const pick = (forPolicy: boolean) =>
    Object.fromEntries(
      Object.entries(rest).filter(([key]) => Object.hasOwn(policySchema.entries, key) === forPolicy),
    );
  const gate = createGate(pick(false), framework);
  if (name === undefined && engineOf(gate.limiter).shared) {
    throw new ConfigError(
      [place, 'name'],
      "every process must know a budget in a shared store by the same name. Add one, as in name: 'api'.",
    );
  }
  const policy = gate.define(name ?? nameWithin(options.store ?? gate.limiter), pick(true), place);
  return { gate, stage: gate.stage([policy.name], { cost, routes, priority }, { place }) };
}
