// Two counts: this window's, and the previous one's, weighted by how much of it the sliding window still covers.
import { mulDiv } from './arithmetic';
import type { Algorithm, Rule, State, Step } from './model';

function windowStartMs(rule: Rule, atMs: number): number {
  return Math.floor(atMs / rule.windowMs) * rule.windowMs;
}

function currentCount(state: State, startMs: number): number {
  return state.atMs >= startMs ? state.spent : 0;
}

function previousCount(state: State, rule: Rule, startMs: number): number {
  if (state.atMs >= startMs) return state.extra;
  return state.atMs >= startMs - rule.windowMs ? state.spent : 0;
}

function slidingRoom(state: State, rule: Rule, atMs: number): number {
  const startMs = windowStartMs(rule, atMs);
  const coveredMs = startMs + rule.windowMs - atMs;
  const weighted = mulDiv(previousCount(state, rule, startMs), coveredMs, rule.windowMs - 1, rule.windowMs);
  return rule.limit - currentCount(state, startMs) - weighted;
}

function slidingFitsAtMs(state: State, rule: Rule, atMs: number, cost: number): number {
  const startMs = windowStartMs(rule, atMs);
  const current = currentCount(state, startMs);
  const spare = rule.limit - cost;
  if (current > spare) return startMs + 2 * rule.windowMs - mulDiv(spare, rule.windowMs, 0, current);
  return (
    startMs + rule.windowMs - mulDiv(spare - current, rule.windowMs, 0, previousCount(state, rule, startMs))
  );
}

function slidingCharge(state: State, rule: Rule, atMs: number, cost: number): void {
  const startMs = windowStartMs(rule, atMs);
  state.extra = previousCount(state, rule, startMs);
  state.spent = currentCount(state, startMs) + cost;
}

function slidingRefund(state: State, rule: Rule, receipt: Step, cost: number): void {
  const startMs = windowStartMs(rule, state.atMs);
  if (receipt.chargedAtMs >= startMs) state.spent = Math.max(0, state.spent - cost);
  else if (receipt.chargedAtMs >= startMs - rule.windowMs) state.extra = Math.max(0, state.extra - cost);
}

function slidingFreshAtMs(state: State, rule: Rule): number {
  if (state.spent === 0 && state.extra === 0) return 0;
  return windowStartMs(rule, state.atMs) + (state.spent > 0 ? 2 : 1) * rule.windowMs;
}

export const slidingWindow: Algorithm = {
  room: slidingRoom,
  fitsAtMs: slidingFitsAtMs,
  charge: slidingCharge,
  refund: slidingRefund,
  freshAtMs: slidingFreshAtMs,
};
