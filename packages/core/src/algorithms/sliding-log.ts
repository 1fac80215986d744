// Every charge counts for exactly one window. Concurrency is the same log: a lease is a charge whose window is
// the lease's length, and releasing it is a refund. The state sums up the entries (`spent` is their total, `extra`
// the oldest one's time, `atMs` the newest's), so most decisions read none of them.
import type { Algorithm, Rule, State, Step } from './model';

function noteRemoval(state: State, removedCost: number): void {
  const oldestMs = removedCost < state.spent ? state.entries!.timeReaching(1) : undefined;
  state.spent = oldestMs === undefined ? 0 : state.spent - removedCost;
  state.extra = oldestMs ?? 0;
  state.changed = true;
}

function logRoom(state: State, rule: Rule, atMs: number, looking: boolean): number {
  if (state.spent > 0 && state.extra <= atMs - rule.windowMs) {
    if (looking)
      return rule.limit - Math.max(0, state.spent - state.entries!.costThrough(atMs - rule.windowMs));
    noteRemoval(state, state.entries!.dropThrough(atMs - rule.windowMs));
  }
  return rule.limit - state.spent;
}

function logFitsAtMs(state: State, rule: Rule, _atMs: number, cost: number): number {
  const excess = state.spent + cost - rule.limit;
  return (excess === 1 ? state.extra : (state.entries!.timeReaching(excess) ?? state.atMs)) + rule.windowMs;
}

function logCharge(state: State, _rule: Rule, atMs: number, cost: number): void {
  if (state.spent === 0) {
    state.entries!.clear();
    state.extra = atMs;
  }
  if (state.spent > 0 && atMs === state.atMs) state.entries!.add(atMs, cost);
  else state.entries!.append(atMs, cost);
  state.spent += cost;
}

function logRefund(state: State, _rule: Rule, receipt: Step, cost: number): void {
  noteRemoval(state, state.entries!.take(receipt.chargedAtMs, cost));
  if (state.spent > 0 && receipt.chargedAtMs === state.atMs)
    state.atMs = state.entries!.newestMs() ?? state.atMs;
}

export const slidingLog: Algorithm = {
  room: logRoom,
  fitsAtMs: logFitsAtMs,
  charge: logCharge,
  refund: logRefund,
  freshAtMs: (state: State, rule: Rule) => (state.spent > 0 ? state.atMs + rule.windowMs : 0),
};
