// Fixed windows on counters that can only be added to. A charge is added first, and the total that comes back says
// what was spent before it; the engine's own code then decides, and a refused charge is taken off again.
import { createHash } from 'node:crypto';
import { fixedWindow } from '../algorithms/fixed-window';
import { CONSUME, operateOnLoaded, PEEK, RECHARGE, REFUND, RESET } from '../algorithms/operations';
import { clientName, emptyState, type Claim } from '../stores/claim';

type Counted = Promise<{ consumedPoints: number }>;

/** The part of a rate-limiter-flexible limiter that is used. */
export interface FlexibleLimiter {
  penalty(key: string, points: number, options: { customDuration: number }): Counted;
  reward(key: string, points: number, options: { customDuration: number }): Counted;
  get(key: string): Promise<{ consumedPoints: number } | null>;
  delete(key: string): Promise<unknown>;
}

/** Each instance tells the window by its own clock, so a counter outlives its window by this much. */
const CLOCK_SKEW_SECONDS = 5;
/** The counters have no epochs; any charge's receipt carries this one. */
const EPOCH = 1;

function counterOf(claim: Claim, atMs: number, nowMs: number) {
  const endMs = fixedWindow.fitsAtMs(emptyState(), claim.rule, atMs, 1);
  // A digest is short, and safe on back ends that ignore case or refuse spaces.
  const name = JSON.stringify([claim.budget.policy.name, claim.budget.variant, clientName(claim), endMs]);
  return {
    key: createHash('sha256').update(name).digest('hex').slice(0, 32),
    lifetime: { customDuration: Math.ceil((endMs - nowMs) / 1000) + CLOCK_SKEW_SECONDS },
    endMs,
  };
}

function decide(operation: number, claim: Claim, spent: number, nowMs: number): void {
  claim.state = { ...emptyState(), atMs: nowMs, spent: Math.max(0, spent), epoch: EPOCH };
  claim.penalty = undefined;
  operateOnLoaded(operation, claim, nowMs, EPOCH);
  // The total may include charges that are about to be taken off, so a refusal is not certain to stand.
  claim.delayMs = 0;
}

/** Applies an operation to one claim. Once `givenUp()`, the claim is someone else's, and a late charge is undone. */
export async function applyToCounter(
  counters: FlexibleLimiter,
  operation: number,
  claim: Claim,
  nowMs: number,
  givenUp: () => boolean,
): Promise<void> {
  const { cost } = claim;
  const { key, lifetime, endMs } = counterOf(claim, operation === REFUND ? claim.chargedAtMs : nowMs, nowMs);
  if (operation === RESET) {
    await counters.delete(key);
  } else if (operation === REFUND) {
    if (endMs <= nowMs) return;
    const { consumedPoints } = await counters.reward(key, cost, lifetime);
    // The counter was reset in between, and must not go into credit.
    if (consumedPoints < 0) await counters.penalty(key, Math.min(cost, -consumedPoints), lifetime);
    claim.epoch = 0;
    decide(PEEK, claim, consumedPoints, nowMs);
  } else if (operation === PEEK || cost === 0 || (operation === CONSUME && cost > claim.rule.capacity)) {
    const counter = await counters.get(key);
    if (!givenUp()) decide(operation, claim, counter?.consumedPoints ?? 0, nowMs);
  } else {
    const { consumedPoints } = await counters.penalty(key, cost, lifetime);
    const late = givenUp();
    if (!late) decide(operation, claim, consumedPoints - cost, nowMs);
    if (operation !== RECHARGE && (late || claim.epoch === 0)) await counters.reward(key, cost, lifetime);
  }
}
