// Blocks, and lockouts that grow with each offence.
import {
  BLOCKED,
  LOCKED_OUT,
  NO_ROOM,
  OFFENCE,
  TOO_COSTLY,
  type LockoutRule,
  type Penalty,
  type Step,
} from './model';

/** 1, 1, 2, 3, 5, 8... times the base, up to the maximum. */
function lockoutMs(lockout: LockoutRule, offences: number): number {
  let previousMs = 0;
  let currentMs = lockout.baseMs;
  for (let offence = 1; offence < offences && currentMs < lockout.maxMs; offence += 1) {
    currentMs += previousMs;
    previousMs = currentMs - previousMs;
  }
  return Math.min(currentMs, lockout.maxMs);
}

function recordOffence(penalty: Penalty, lockout: LockoutRule, inShadow: number, nowMs: number): void {
  const forgiven = penalty.inShadow !== inShadow || nowMs >= penalty.lockedUntilMs + lockout.forgiveAfterMs;
  penalty.offences = forgiven ? 1 : penalty.offences + 1;
  penalty.inShadow = inShadow;
  penalty.lockedUntilMs = nowMs + lockoutMs(lockout, penalty.offences);
  penalty.expiresAtMs = Math.max(penalty.blockedUntilMs, penalty.lockedUntilMs + lockout.forgiveAfterMs);
  penalty.changed = true;
}

/**
 * Lays a block or a lockout over the step's verdict, and leaves in `delayMs` how long that verdict stands.
 * Requests during a lockout are no offence, so a parallel burst is one.
 */
export function applyPenalty(step: Step, penalty: Penalty, nowMs: number, mayOffend: boolean): void {
  const lockout = step.rule.lockout;
  const inShadow = step.rule.shadow ? 1 : 0;
  const blockedMs = penalty.blockedUntilMs - nowMs;
  let lockedMs = lockout !== undefined && penalty.inShadow <= inShadow ? penalty.lockedUntilMs - nowMs : 0;
  let verdict = blockedMs > 0 ? BLOCKED : LOCKED_OUT;
  if (blockedMs <= 0 && lockedMs <= 0) {
    if (lockout === undefined || step.verdict !== NO_ROOM || !mayOffend) return;
    recordOffence(penalty, lockout, inShadow, nowMs);
    lockedMs = penalty.lockedUntilMs - nowMs;
    verdict = OFFENCE;
  }
  if (step.verdict !== TOO_COSTLY) step.verdict = verdict;
  step.remaining = 0;
  step.retryAfterMs = Math.max(step.retryAfterMs, blockedMs, lockedMs);
  step.delayMs = blockedMs > 0 ? blockedMs : lockedMs;
}

export function block(penalty: Penalty, untilMs: number): void {
  penalty.blockedUntilMs = Math.max(penalty.blockedUntilMs, untilMs);
  penalty.expiresAtMs = Math.max(penalty.expiresAtMs, untilMs);
  penalty.changed = true;
}

/** Forgets the offences, and the block too unless it is to be kept. */
export function pardon(penalty: Penalty, keepBlock: boolean): void {
  if (!keepBlock) penalty.blockedUntilMs = 0;
  penalty.lockedUntilMs = 0;
  penalty.offences = 0;
  penalty.expiresAtMs = penalty.blockedUntilMs;
  penalty.changed = true;
}
