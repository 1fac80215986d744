// A script holds one step at a time, in these three objects, which the inliner turns into local variables.
import type { LoadedStep, Rule, State } from '../../algorithms/model';

export const rule: { -readonly [Field in keyof Rule]: Rule[Field] } = {
  algorithm: 0,
  limit: 0,
  windowMs: 0,
  capacity: 0,
  maxWaitMs: 0,
  shadow: false,
  lockout: undefined,
};

export const state: State = {
  atMs: 0,
  spent: 0,
  extra: 0,
  charged: 0,
  epoch: 0,
  expiresAtMs: 0,
  changed: false,
  entries: undefined,
};

export const step: LoadedStep = {
  rule,
  state,
  penalty: undefined,
  cost: 0,
  weight: 1,
  verdict: 0,
  remaining: 0,
  retryAfterMs: 0,
  resetMs: 0,
  delayMs: 0,
  epoch: 0,
  chargedAtMs: 0,
  chargedThrough: 0,
};
