// For Weirgate's own packages. Nothing here is public or stable.
export { shareHiddenClasses } from '../http/request/hidden-class';
export { addressId, parseAddress } from '../identity/address';
export type { Engine } from '../limiter/engine-types';
export type { Budget, CompiledPolicy } from '../policy/compiled';
export { duration } from '../policy/duration';
export {
  callback,
  expected,
  flag,
  numeric,
  options,
  show,
  suggest,
  validate,
  wholeNumber,
} from '../policy/validate';
export { detach } from '../support/detach';
export { messageOf } from '../support/errors';
export { MAX_TIMER_MS, unref } from '../support/timers';
export { engineOf } from '../limiter/limiter';
export { STANDALONE_SCRIPT } from '../redis/scripts.generated';
export { checkCost } from '../limiter/arguments';
