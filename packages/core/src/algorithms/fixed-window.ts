// One count per window. Windows align to the clock, or to the UTC calendar month.
import { CALENDAR_MONTH, type Algorithm, type Rule, type State, type Step } from './model';

const MS_PER_DAY = 86_400_000;
/** From 1 March of year 0 to 1 January 1970. */
const DAYS_BEFORE_1970 = 719_468;

/** The first day of a month counted from March of year 0, so that a leap day ends its year. */
function firstDayOfMonth(month: number): number {
  const year = Math.floor(month / 12);
  const leapDays = Math.floor(year / 4) - Math.floor(year / 100) + Math.floor(year / 400);
  return year * 365 + leapDays + Math.floor((153 * (month - year * 12) + 2) / 5) - DAYS_BEFORE_1970;
}

function windowEndMs(rule: Rule, atMs: number): number {
  if (rule.windowMs !== CALENDAR_MONTH) return (Math.floor(atMs / rule.windowMs) + 1) * rule.windowMs;
  const day = Math.floor(atMs / MS_PER_DAY);
  // 400 years are 4,800 months and 146,097 days; the estimate is at most a month off.
  let month = Math.floor(((day + DAYS_BEFORE_1970) * 4800) / 146_097);
  while (firstDayOfMonth(month) <= day) month += 1;
  return firstDayOfMonth(month) * MS_PER_DAY;
}

function spentInWindow(state: State, rule: Rule, atMs: number): number {
  return state.spent > 0 && atMs < windowEndMs(rule, state.atMs) ? state.spent : 0;
}

export const fixedWindow: Algorithm = {
  room: (state: State, rule: Rule, atMs: number) => rule.limit - spentInWindow(state, rule, atMs),
  fitsAtMs: (_state: State, rule: Rule, atMs: number) => windowEndMs(rule, atMs),
  charge: (state: State, rule: Rule, atMs: number, cost: number) => {
    state.spent = spentInWindow(state, rule, atMs) + cost;
  },
  refund: (state: State, rule: Rule, receipt: Step, cost: number) => {
    if (state.atMs < windowEndMs(rule, receipt.chargedAtMs)) state.spent = Math.max(0, state.spent - cost);
  },
  freshAtMs: (state: State, rule: Rule) => (state.spent > 0 ? windowEndMs(rule, state.atMs) : 0),
};
