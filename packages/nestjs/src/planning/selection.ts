import { ConfigError, type Priority } from '@weirgate/core';
import type { Cost, CostValue } from '@weirgate/core/http';
import { suggest } from '@weirgate/core/internal';
import type { NestRequest } from '../options.js';
import type { Level, Limit } from './declarations.js';
import type { Handler } from './handlers.js';

export type Costs = Record<string, CostValue<NestRequest>>;

/** The policies that apply to one handler. */
export interface Selection {
  readonly names: readonly string[];
  readonly costs: Costs;
  readonly priority: Priority | undefined;
}

export interface Catalogue {
  readonly defaults: readonly string[];
  /** The names in a decorator, or the name of its inline budget. */
  namesOf(limit: Limit, level: Level): readonly string[];
  holdsSlots(name: string): boolean;
}

const isPrice = (limit: Limit) => limit.names.length === 0 && !limit.inline;

export const isByName = (cost: unknown): cost is Costs =>
  typeof cost === 'object' && cost !== null && !Array.isArray(cost);

/** A cost by policy name. A plain cost is for each of `names` that counts units rather than slots. */
function costsFor(
  cost: Cost<NestRequest> | undefined,
  names: readonly string[],
  catalogue: Catalogue,
): Costs {
  if (cost === undefined) return {};
  if (isByName(cost)) return cost;
  return Object.fromEntries(
    names.filter((name) => !catalogue.holdsSlots(name)).map((name) => [name, cost as Costs[string]]),
  );
}

/** Decorators on one class or method have no order, so two that disagree are a mistake. */
function agreed<Value>(entries: [string, Value][], what: string, { place }: Level): Record<string, Value> {
  const values = Object.fromEntries(entries);
  const disputed = entries.find(([key, value]) => !Object.is(values[key], value));
  if (disputed) throw new ConfigError([place], `two decorators set ${what} "${disputed[0]}". Keep one.`);
  return values;
}

/** The decorators in force, a class's before its method's. A GraphQL field runs per row, so it has only its own. */
export function levelsOf({ kind, classLevel, methodLevel }: Handler): Level[] {
  return kind === 'field' || methodLevel.skipsAll ? [methodLevel] : [classLevel, methodLevel];
}

/** The module's `defaults`, unless they are skipped or replaced. */
export function defaultsOf(handler: Handler, defaults: readonly string[]): readonly string[] {
  const levels = levelsOf(handler);
  if (levels.some(({ skipsAll, limits }) => skipsAll || limits.some((limit) => limit.replaceDefaults)))
    return [];
  // A refused event is lost and nobody is told, so events, like fields, pay `defaults` only when they set a price.
  const optsIn = handler.kind === 'event' || handler.kind === 'field';
  return optsIn && !handler.methodLevel.limits.some(isPrice) ? [] : defaults;
}

/** A skip removes what comes from further out: a limit beside it, or on a method of a skipped class, still holds. */
export function select(handler: Handler, catalogue: Catalogue): Selection {
  let defaults = defaultsOf(handler, catalogue.defaults);
  let names = defaults;
  let costs: Costs = {};
  let priority: Priority | undefined;

  for (const level of levelsOf(handler)) {
    const kept = (name: string) => !level.skipped.includes(name);
    const inherited = names.filter(kept);
    defaults = defaults.filter(kept);
    names = [...new Set([...inherited, ...level.limits.flatMap((limit) => catalogue.namesOf(limit, level))])];

    const priced = (limits: Limit[], targetsOf: (limit: Limit) => readonly string[]) =>
      agreed(
        limits.flatMap((limit) => Object.entries(costsFor(limit.cost, targetsOf(limit), catalogue))),
        'the cost under',
        level,
      );
    const prices = level.limits.filter(isPrice);
    const own = {
      ...priced(prices, () => (defaults.length > 0 ? defaults : inherited)),
      ...priced(
        level.limits.filter((limit) => !isPrice(limit)),
        (limit) => catalogue.namesOf(limit, level),
      ),
    };
    costs = { ...costs, ...own };
    const priorities = level.limits.flatMap((limit): [string, Priority][] =>
      limit.priority ? [['priority', limit.priority]] : [],
    );
    priority = agreed(priorities, 'the option', level).priority ?? priority;

    // A class's prices may be for policies that only some of its methods have.
    if (level !== handler.methodLevel) continue;
    const stray = Object.keys(own).find((name) => !names.includes(name));
    if (stray !== undefined) {
      throw new ConfigError(
        [level.place, 'cost', stray],
        `this handler has no such policy. ${suggest(stray, names)}`,
      );
    }
    if (inherited.length === 0 && prices.some(({ cost }) => cost !== undefined && !isByName(cost))) {
      throw new ConfigError(
        [level.place, 'cost'],
        `there is nothing to price. Set "defaults" in RateLimitModule, or name a policy, as in @RateLimit('api', { cost: 5 }).`,
      );
    }
  }
  return { names, costs, priority };
}
