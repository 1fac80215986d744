// The provider's budget, as policies of the engine. Everything that the fleet shares goes through here.
import { createLimiter, type Decision, type Identity, type Limiter, type Policy } from '@weirgate/core';
import { engineOf } from '@weirgate/core/internal';
import type { Rate } from '../provider/allowance';
import type { Settings } from '../settings';

const DAY_MS = 86_400_000;

/**
 * Our window is this much longer than the provider's. Calls reach it a little early or late, and at exactly its
 * rate the first unlucky one would be refused.
 */
const HEADROOM = 0.02;
/** More than a fleet can spend in an hour. */
const TOTAL_LIMIT = 1e12;
/** A log holds an entry for each call or each millisecond, whichever are fewer. */
const MAX_LOG_ENTRIES = 100_000;
/** Bounds on a rate learnt from headers, which keep it within the engine's. */
const MAX_LEARNT_WINDOW_MS = 32 * DAY_MS;
const MAX_LEARNT_UNITS_PER_MS = 100;

const stretched = (windowMs: number, share = HEADROOM) => `${Math.ceil(windowMs * (1 + share))}ms`;

function pacePolicy({ limit, window, capacity }: Settings): Policy {
  const algorithm = 'leaky-bucket';
  // Each call overrides these numbers with the rate that the headers gave.
  if (limit === undefined) return { algorithm, limit: 1, window: '1s', maxWait: '64d' };
  if (capacity !== undefined) return { limit, window: stretched(window!), capacity };
  return {
    algorithm,
    limit,
    window: stretched(window!),
    maxWait: `${Math.min(window! * 100, 3650 * DAY_MS)}ms`,
  };
}

/** Even spacing alone can overfill a window, when costs differ or calls start late. */
function windowPolicy({ limit, window, capacity }: Settings): Policy | undefined {
  if (limit === undefined || capacity !== undefined || Math.min(limit, window!) > MAX_LOG_ENTRIES)
    return undefined;
  return { algorithm: 'sliding-log', limit, window: stretched(window!, HEADROOM / 2) };
}

export class Ledger {
  private readonly limiter: Limiter;
  private readonly pace: string;
  /** Apart from `pace`, where turns booked at a quick rate would come due at the slow one. */
  private readonly burst: string;
  /** Counts what the fleet has started, and is blocked during a cooldown. */
  private readonly total: string;
  private readonly checkedAtStart: string[];

  constructor(private readonly settings: Settings) {
    const { name, store, instances, logger } = settings;
    this.pace = `client.pace.${name}`;
    this.burst = `client.burst.${name}`;
    this.total = `client.total.${name}`;
    const window = windowPolicy(settings);
    const atStart: Record<string, Policy> = {
      // With a function in `by`, the engine hashes the keys.
      [this.total]: { algorithm: 'fixed-window', limit: TOTAL_LIMIT, window: '1h', by: () => undefined },
      ...(window && { [`client.window.${name}`]: window }),
    };
    this.checkedAtStart = Object.keys(atStart);
    const pace = pacePolicy(settings);
    const policies = { ...atStart, [this.pace]: pace, [this.burst]: pace };
    this.limiter = createLimiter({ store, instances, logger, policies });
  }

  /** A digest of the credential. */
  keyOf(credential: string): Identity {
    const engine = engineOf(this.limiter);
    return engine.identityOf(engine.policy(this.total), `credential ${credential}`);
  }

  /** The time that `cost` takes up, at the configured rate or else at `learnt`. */
  spacingMs(cost: number, learnt: Rate | undefined): number {
    const { limit, window } = this.settings;
    if (limit !== undefined) return (cost * window!) / limit;
    return learnt ? (cost * learnt.windowMs) / learnt.limit : 0;
  }

  /** Books a turn, at the configured rate or else at `learnt`. Undefined when there is no rate to keep. */
  async book(key: Identity, cost: number, learnt: Rate | undefined): Promise<Decision | undefined> {
    if (this.settings.limit !== undefined) return this.limiter.consume(this.pace, key, { cost });
    if (!learnt) return undefined;
    const windowMs = Math.min(learnt.windowMs, MAX_LEARNT_WINDOW_MS);
    const limit = Math.min(learnt.limit, windowMs * MAX_LEARNT_UNITS_PER_MS);
    const overrides = { limit, window: stretched(windowMs) };
    return this.limiter.consume(learnt.isBurst ? this.burst : this.pace, key, {
      cost: Math.min(cost, limit),
      overrides,
    });
  }

  /** The last look before a call starts. During a cooldown it is refused as `'blocked'`. */
  start(key: Identity, cost: number): Promise<Decision> {
    return this.limiter.consumeAll(this.checkedAtStart.map((policy) => ({ policy, key, cost })));
  }

  /** What the fleet has started, up to and with an allowed `start`. */
  totalOf(started: Decision): number {
    return TOTAL_LIMIT - started.limits[0].remaining;
  }

  /** Starts a cooldown for the whole fleet, or lengthens it. */
  pause(key: Identity, forMs: number): Promise<void> {
    return this.limiter.block(this.total, key, `${Math.ceil(forMs)}ms`);
  }

  close(): Promise<void> {
    return this.limiter.close();
  }
}
