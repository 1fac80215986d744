import type { LimiterSettings } from '../contenders/limiters';
import { OURS } from '../harness/report';

export const FLEXIBLE = 'rate-limiter-flexible';
export const PIPELINED = 'the same, auto-pipelined';
export const EXPRESS_RATE_LIMIT = 'express-rate-limit';
export const THROTTLER = '@nestjs/throttler';

/** More than any key is asked for in a run. */
export const ROOMY_LIMIT = 100_000;

const LIBRARIES: Record<string, Partial<LimiterSettings>> = {
  [OURS]: { library: 'weirgate' },
  [FLEXIBLE]: { library: 'flexible' },
  [PIPELINED]: { library: 'flexible', autoPipelining: true },
  [EXPRESS_RATE_LIMIT]: { library: 'express-rate-limit' },
  [THROTTLER]: { library: 'throttler' },
};

/** The same work for Weirgate and each named peer. */
export const entriesFor = (peers: string[], work: object): Record<string, object> =>
  Object.fromEntries(
    [OURS, ...peers].map((name) => [name, { limit: ROOMY_LIMIT, ...LIBRARIES[name], ...work }]),
  );
