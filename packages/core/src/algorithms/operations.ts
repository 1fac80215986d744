// What a store does to the keys of one call, atomically. Stores only load records, call `operate`, and save.
import { bucket } from './bucket';
import { fixedWindow } from './fixed-window';
import {
  ALLOWED,
  FIXED_WINDOW,
  FOREVER_MS,
  LEAKY_BUCKET,
  NO_ROOM,
  SLIDING_LOG,
  SLIDING_WINDOW,
  TOO_COSTLY,
  type Algorithm,
  type LoadedStep,
  type Rule,
  type State,
} from './model';
import { applyPenalty, block, pardon } from './penalty';
import { slidingLog } from './sliding-log';
import { slidingWindow } from './sliding-window';

/** Checks every step, then charges all or none. */
export const CONSUME = 1;
export const PEEK = 2;
/** Gives back `cost` of each step's receipt. */
export const REFUND = 3;
/** Moves each step's charge, if it has one, to now; charges even where there is no room. */
export const RECHARGE = 4;
/** This and the two after it give no answer. */
export const RESET = 5;
export const BLOCK = 6;
export const UNBLOCK = 7;

export function takesReceipt(operation: number): boolean {
  return operation === REFUND || operation === RECHARGE;
}

/** In two parts, so that the first is small enough for V8 to inline wherever it is called. */
function algorithmOf(rule: Rule): Algorithm {
  if (rule.algorithm <= LEAKY_BUCKET) return bucket;
  return windowAlgorithmOf(rule);
}

function windowAlgorithmOf(rule: Rule): Algorithm {
  if (rule.algorithm === SLIDING_WINDOW) return slidingWindow;
  if (rule.algorithm === FIXED_WINDOW) return fixedWindow;
  return slidingLog;
}

function clearState(state: State): void {
  state.atMs = 0;
  state.spent = 0;
  state.extra = 0;
  state.charged = 0;
  state.epoch = 0;
  state.expiresAtMs = 0;
  state.changed = true;
  if (state.entries !== undefined) state.entries.clear();
}

function heldMs(state: State, nowMs: number): number {
  return state.atMs > nowMs ? state.atMs : nowMs;
}

function expiryMs(state: State, rule: Rule): number {
  return Math.min(algorithmOf(rule).freshAtMs(state, rule), state.atMs + FOREVER_MS);
}

/** Sets the verdict, and leaves in `remaining` the room before any charge. */
function check(step: LoadedStep, nowMs: number, mayOffend: boolean, looking: boolean): void {
  const { rule, state } = step;
  const atMs = heldMs(state, nowMs);
  const room = rule.limit > 0 ? algorithmOf(rule).room(state, rule, atMs, looking) : 0;
  // A share too small for one request still admits it when wholly unspent, and then carries the debt.
  const weighted = step.cost * step.weight;
  const needed = weighted < rule.capacity ? weighted : rule.capacity;
  step.verdict = ALLOWED;
  step.remaining = room > 0 ? room : 0;
  step.retryAfterMs = 0;
  step.delayMs = 0;
  if (step.cost > rule.capacity || rule.limit === 0) {
    step.verdict = TOO_COSTLY;
  } else if (needed > step.remaining) {
    step.verdict = NO_ROOM;
    step.retryAfterMs = algorithmOf(rule).fitsAtMs(state, rule, atMs, needed) - nowMs;
  }
  if (step.penalty !== undefined) applyPenalty(step, step.penalty, nowMs, mayOffend);
}

/** Spends `cost`, which is above 0, and writes the receipt. */
function spend(step: LoadedStep, atMs: number, cost: number, epoch: number): void {
  const { rule, state } = step;
  if (rule.algorithm === LEAKY_BUCKET) step.delayMs = Math.max(0, bucket.freshAtMs(state, rule) - atMs);
  algorithmOf(rule).charge(state, rule, atMs, cost);
  if (state.epoch === 0) state.epoch = epoch;
  state.atMs = atMs;
  state.charged += cost;
  state.changed = true;
  step.epoch = state.epoch;
  step.chargedAtMs = atMs;
  step.chargedThrough = state.charged;
}

function charge(step: LoadedStep, nowMs: number, epoch: number): void {
  const cost = step.cost * step.weight;
  if (cost === 0 || step.rule.limit === 0) return;
  spend(step, heldMs(step.state, nowMs), cost, epoch);
  step.remaining = step.remaining > cost ? step.remaining - cost : 0;
}

function refund(step: LoadedStep): void {
  if (step.epoch !== 0 && step.epoch === step.state.epoch) {
    algorithmOf(step.rule).refund(step.state, step.rule, step, step.cost * step.weight);
    step.state.changed = true;
  }
  step.epoch = 0;
}

/** How long an uncharged step's answer stays the same when left alone: until one more unit fits. */
function steadyMs(step: LoadedStep, nowMs: number): number {
  const { rule, state } = step;
  if (step.remaining >= rule.capacity) return FOREVER_MS;
  if (step.verdict === NO_ROOM && step.cost === step.remaining + 1) return step.retryAfterMs;
  return algorithmOf(rule).fitsAtMs(state, rule, heldMs(state, nowMs), step.remaining + 1) - nowMs;
}

/**
 * Completes the answer, and makes the state expire exactly when it equals no state. A refusal may move the expiry,
 * as the rule may have changed since the last charge; a mere look, perhaps without the key's own overrides, may not.
 */
function conclude(step: LoadedStep, nowMs: number, mayMoveExpiry: boolean): void {
  const { rule, state } = step;
  step.resetMs = step.retryAfterMs;
  if (state.epoch !== 0 && rule.limit > 0) {
    const freshAtMs = expiryMs(state, rule);
    if (state.changed || (mayMoveExpiry && freshAtMs !== state.expiresAtMs)) {
      state.expiresAtMs = freshAtMs;
      state.changed = true;
      if (freshAtMs <= nowMs) clearState(state);
    }
    if (freshAtMs - nowMs > step.resetMs) step.resetMs = freshAtMs - nowMs;
  }
  if (step.weight > 1) {
    step.remaining =
      step.remaining === rule.capacity ? Math.max(step.remaining, step.weight) : step.remaining;
    step.remaining = Math.floor(step.remaining / step.weight);
  }
}

function adjust(operation: number, step: LoadedStep, nowMs: number): void {
  if (operation <= RECHARGE) refund(step);
  if (operation === RESET) clearState(step.state);
  if (step.penalty === undefined || operation < RESET) return;
  if (operation === BLOCK) block(step.penalty, nowMs + step.cost);
  else pardon(step.penalty, operation === RESET);
}

/**
 * Applies an operation to `count` steps, holding one at a time: `load` gives a step with its key's records, and
 * `save` takes it back, `answered` or to be loaded again. No two steps may share a state. `epoch` is a positive
 * number that none of these keys has had before.
 */
export function operate<Steps, Held extends LoadedStep>(
  operation: number,
  steps: Steps,
  count: number,
  load: (steps: Steps, index: number, operation: number, nowMs: number) => Held,
  save: (step: Held, answered: boolean, operation: number, nowMs: number) => void,
  nowMs: number,
  epoch: number,
): void {
  const consuming = operation === CONSUME;
  let allowed = consuming;
  // The first step's own check, below, is the last word on the whole decision.
  for (let index = 1; index < count && allowed; index++) {
    const step = load(steps, index, operation, nowMs);
    check(step, nowMs, false, false);
    if (step.verdict !== ALLOWED && !step.rule.shadow) allowed = false;
    save(step, false, operation, nowMs);
  }
  for (let index = 0; index < count; index++) {
    const step = load(steps, index, operation, nowMs);
    if (operation > PEEK) adjust(operation, step, nowMs);
    if (operation < RESET) {
      check(step, nowMs, consuming, operation === PEEK);
      if (step.verdict !== ALLOWED && !step.rule.shadow) allowed = false;
      if ((allowed && step.verdict === ALLOWED) || operation === RECHARGE) charge(step, nowMs, epoch);
      else if (consuming && !allowed && step.delayMs === 0) step.delayMs = steadyMs(step, nowMs);
      conclude(step, nowMs, consuming && step.cost > 0);
    }
    save(step, true, operation, nowMs);
  }
}

function itself(step: LoadedStep): LoadedStep {
  return step;
}

function leaveLoaded(): void {}

/** The same, for one step that is loaded already. */
export function operateOnLoaded(operation: number, step: LoadedStep, nowMs: number, epoch: number): void {
  operate(operation, step, 1, itself, leaveLoaded, nowMs, epoch);
}

/** True for a rule that can admit something, and whose state is only numbers. */
export function isPlain(rule: Rule): boolean {
  return rule.algorithm < SLIDING_LOG && rule.limit > 0;
}

/**
 * The short way through the usual consume: a plain rule, no penalty, a weight of 1 and a cost above 0. It fills in
 * `remaining`, `resetMs`, `delayMs` and the receipt. False, with nothing charged, if there is no room.
 */
export function chargeIfRoom(step: LoadedStep, nowMs: number, epoch: number): boolean {
  const { rule, state } = step;
  const atMs = heldMs(state, nowMs);
  step.remaining = algorithmOf(rule).room(state, rule, atMs, false) - step.cost;
  if (step.remaining < 0) return false;
  step.delayMs = 0;
  spend(step, atMs, step.cost, epoch);
  state.expiresAtMs = expiryMs(state, rule);
  step.resetMs = state.expiresAtMs - nowMs;
  return true;
}

/** Answers a step that `chargeIfRoom` turned down, under a rule with no lockout. */
export function refuse(step: LoadedStep, nowMs: number): void {
  step.epoch = 0;
  check(step, nowMs, false, false);
  conclude(step, nowMs, true);
}
