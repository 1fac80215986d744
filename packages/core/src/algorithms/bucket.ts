// GCRA, as a token bucket and as a leaky bucket. The debt is kept in cost units, `spent + extra / windowMs` as
// of `atMs`, rather than as a time, so it still means the same after a deploy changes the rate.
import { mulDiv, mulMod } from './arithmetic';
import { FOREVER_MS, LEAKY_BUCKET, type Algorithm, type Rule, type State, type Step } from './model';

/** A leaky bucket is a bucket of one unit that may be booked `maxWaitMs` ahead. */
function burstOf(rule: Rule): number {
  return rule.algorithm === LEAKY_BUCKET ? 1 : rule.capacity;
}

/** When `units` and the debt's fraction will have drained. */
function drainedAtMs(state: State, rule: Rule, units: number): number {
  return state.atMs + mulDiv(units, rule.windowMs, state.extra + rule.limit - 1, rule.limit);
}

function bucketRoom(state: State, rule: Rule, atMs: number): number {
  if (state.spent === 0 && state.extra === 0) return rule.capacity;
  // A fraction left by a longer window, before a deploy, is still less than one unit.
  if (state.extra >= rule.windowMs) state.extra = rule.windowMs - 1;
  const refilled = mulDiv(atMs - state.atMs + rule.maxWaitMs, rule.limit, -state.extra, rule.windowMs);
  const room = burstOf(rule) - state.spent + refilled;
  return room < rule.capacity ? room : rule.capacity;
}

function bucketFitsAtMs(state: State, rule: Rule, _atMs: number, cost: number): number {
  const fitsAtMs = drainedAtMs(state, rule, state.spent + cost - burstOf(rule)) - rule.maxWaitMs;
  // The state expires by then, however deep its overdraft.
  return Math.min(fitsAtMs, state.atMs + FOREVER_MS);
}

function bucketCharge(state: State, rule: Rule, atMs: number, cost: number): void {
  if (atMs > state.atMs && (state.spent > 0 || state.extra > 0)) {
    state.spent -= mulDiv(atMs - state.atMs, rule.limit, 0, rule.windowMs);
    state.extra -= mulMod(atMs - state.atMs, rule.limit, rule.windowMs);
    if (state.extra < 0) {
      state.extra += rule.windowMs;
      state.spent -= 1;
    }
    if (state.spent < 0) {
      state.spent = 0;
      state.extra = 0;
    }
  }
  state.spent += cost;
}

/**
 * Part of a charge may have drained before later ones landed, and giving that part back would be credit. So the
 * debt never falls below both of two safe floors: all that was charged since, and the debt less the undrained part.
 */
function bucketRefund(state: State, rule: Rule, receipt: Step, cost: number): void {
  const chargedSince = state.charged - receipt.chargedThrough;
  if (chargedSince === 0) state.charged -= cost;
  // Later waiters hold the turns after this one: pulling the queue forward would send two at once.
  else if (rule.algorithm === LEAKY_BUCKET) return;

  if (state.spent - cost >= chargedSince) {
    state.spent -= cost;
    return;
  }
  const elapsedMs = state.atMs - receipt.chargedAtMs;
  const drained = mulDiv(elapsedMs, rule.limit, 0, rule.windowMs);
  if (drained < cost) {
    const fraction = state.extra + mulMod(elapsedMs, rule.limit, rule.windowMs);
    const carry = fraction >= rule.windowMs ? 1 : 0;
    state.spent += drained + carry - cost;
    state.extra = fraction - carry * rule.windowMs;
  }
  if (state.spent >= chargedSince || state.spent < 0) {
    state.spent = state.spent < 0 ? 0 : chargedSince;
    state.extra = 0;
  }
}

function bucketFreshAtMs(state: State, rule: Rule): number {
  return drainedAtMs(state, rule, state.spent);
}

export const bucket: Algorithm = {
  room: bucketRoom,
  fitsAtMs: bucketFitsAtMs,
  charge: bucketCharge,
  refund: bucketRefund,
  freshAtMs: bucketFreshAtMs,
};
