import type { CompiledPolicy } from '../policy/compiled';
import { MAX_UNITS } from '../policy/schema';
import type { Route } from './routing/routes';
import type { Amount, Price } from './schema';

/** A plain amount prices rate policies; a policy that holds slots takes one unless it is named. */
export function amountFor(price: Price | undefined, policy: CompiledPolicy): Amount | undefined {
  if (typeof price === 'object') return Object.hasOwn(price, policy.name) ? price[policy.name] : undefined;
  return policy.holdsSlots ? undefined : price;
}

/** What the top-level `routes` table asks of a policy. A plain cost is for `defaults`, or else for all but `edge`. */
export function sharedAmountFor(
  route: Route | undefined,
  policy: CompiledPolicy,
  { edge, defaults }: { edge?: string | readonly string[]; defaults?: string | readonly string[] },
): Amount | undefined {
  if (route === undefined) return undefined;
  const names = defaults ?? edge ?? [];
  const listed = typeof names === 'string' ? names === policy.name : names.includes(policy.name);
  return typeof route.cost === 'object' || listed === (defaults !== undefined)
    ? amountFor(route.cost, policy)
    : undefined;
}

/** Plain decimals only: handlers read `'1e3'` or `'0x10'` as different numbers, and might do more than was paid for. */
const DECIMAL = /^\s*\d+(?:\.\d+)?\s*$/;

/** A cost computed from a request: rounded up and at least 1. Undefined if it is no number, or negative. */
export function computedCost(value: unknown): number | undefined {
  const written = typeof value === 'bigint' || (typeof value === 'string' && DECIMAL.test(value));
  if (!written && !Number.isFinite(value)) return undefined;
  const cost = Number(value);
  return cost < 0 ? undefined : Math.min(MAX_UNITS, Math.max(1, Math.ceil(cost)));
}
