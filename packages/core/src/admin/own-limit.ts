import type { Key } from '../identity/types';
import { createLimiter, engineOf } from '../limiter/limiter';
import type { Limiter } from '../limiter/types';
import { compilePolicy } from '../policy/compile';
import type { Policy } from '../policy/types';
import { ConfigError } from '../policy/validate';
import { memoryStore } from '../stores/memory/memory-store';
import { Problem } from './problem';

const NAME = 'weirgate-admin';
const PER_MINUTE = 100;
/** On each instance, and on top of its share of `PER_MINUTE`. An open status page takes 12. */
const PER_MINUTE_IN_OUTAGE = 20;

/** The app's limiter reports the store's troubles, and once is enough. */
const ignore = (): void => undefined;
const logger = { info: ignore, warn: ignore, error: ignore };

type Charge = (client: Key) => Promise<void>;
const charges = new WeakMap<Limiter, Charge>();

function create(limiter: Limiter): Charge {
  const engine = engineOf(limiter);
  const { store, ipv6Prefix } = engine;
  engine.constrain(({ name }) => {
    if (name === NAME)
      throw new ConfigError(['policies', name], 'the admin API uses this name. Choose another.');
  });

  const exact: Policy = { algorithm: 'sliding-log', limit: PER_MINUTE, window: '1m' };
  const countsOnly = store.shared && store.objection(compilePolicy(NAME, exact, [NAME])) !== undefined;
  const policy: Policy = countsOnly ? { ...exact, algorithm: 'fixed-window' } : exact;
  const fleet = createLimiter({ store, logger, ipv6Prefix, policies: { [NAME]: policy } });
  const outage = createLimiter({
    store: memoryStore(),
    logger,
    ipv6Prefix,
    policies: { [NAME]: { ...exact, limit: PER_MINUTE_IN_OUTAGE } },
  });
  engine.onClose(() => Promise.all([fleet.close(), outage.close()]));

  return async (client) => {
    let decision = await fleet.consume(NAME, client);
    if (decision.allowed && decision.degraded) decision = await outage.consume(NAME, client);
    if (decision.allowed) return;
    const seconds = Math.max(1, Math.ceil(Math.min(decision.retryAfterMs, 60_000) / 1000));
    throw new Problem(429, `Too many admin requests. Try again in ${seconds} s.`, {
      'Retry-After': String(seconds),
    });
  };
}

/**
 * Charges one admin request, and rejects with a 429 past the limit. The limit runs in a limiter of its own on the
 * app's store, so no mode, update, reset, allow list or listener of the app's can reach it or see it.
 */
export function ownLimit(limiter: Limiter): Charge {
  const charge = charges.get(limiter) ?? create(limiter);
  charges.set(limiter, charge);
  return charge;
}
