// What a budget passes over time, in closed form: a month of a billion requests is too long to simulate.
import type { Budget } from '@weirgate/core/internal';
import { formatDuration, formatNumber } from '../terminal/text';

export const isBucket = ({ policy }: Budget): boolean => policy.algorithm.endsWith('-bucket');

/** The cost that a fresh client gets through in `spanMs`, starting with a window. 0 means at once. */
export function passesWithin(budget: Budget, spanMs: number): number {
  if (budget.unlimited) return Infinity;
  const { limit, capacity } = budget.rule;
  if (isBucket(budget)) return capacity + Math.floor((limit * spanMs) / budget.windowMs);
  return limit * Math.max(1, Math.ceil(spanMs / budget.windowMs));
}

export const ratePerMs = (budget: Budget): number =>
  budget.unlimited ? Infinity : budget.rule.limit / budget.windowMs;

/** No stretch as long as the window holds more, however a client times its requests. */
export function mostInAnyWindow(budget: Budget): number {
  const { limit } = budget.rule;
  if (isBucket(budget) || budget.policy.algorithm === 'sliding-log')
    return passesWithin(budget, budget.windowMs);
  return 2 * limit;
}

/** As in `15 per 1m, capacity 10`. */
export function describeBudget(budget: Budget): string {
  const { limit, capacity } = budget.rule;
  if (budget.unlimited) return 'unlimited';
  if (budget.policy.holdsSlots) return `${formatNumber(limit)} in flight`;
  const calendar = budget.windowMs > 86_400_000 ? 'calendar month' : 'calendar day';
  const rate = `${formatNumber(limit)} per ${budget.quota ? calendar : formatDuration(budget.windowMs)}`;
  if (!isBucket(budget)) return rate;
  const leaky = budget.policy.algorithm === 'leaky-bucket';
  return `${rate}, ${leaky ? 'queue' : 'capacity'} ${formatNumber(leaky ? Math.max(0, capacity - 1) : capacity)}`;
}
