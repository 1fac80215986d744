import * as v from 'valibot';
import { engineOf } from '../limiter/limiter';
import type { Limiter } from '../limiter/types';
import { options, validate } from '../policy/validate';
import { describePolicies, policyName } from './policies';
import { Monitor } from './traffic/monitor';
import { STEP_MS, STEPS, sum, WINDOW_MS } from './traffic/report';

const topSchema = options({ policy: v.optional(policyName) });

export async function topClients(limiter: Limiter, input: unknown) {
  const { policy } = validate(topSchema, input);
  if (policy !== undefined) engineOf(limiter).policy(policy);
  const { refused, wouldRefuse, complete } = await Monitor.of(limiter).fleetReport(policy);
  return { windowMs: WINDOW_MS, complete, refused, wouldRefuse };
}

/** All that the status page shows, in one answer. */
export async function status(limiter: Limiter) {
  const engine = engineOf(limiter);
  const monitor = Monitor.of(limiter);
  const { lastStep, traffic, refused, wouldRefuse, complete } = await monitor.fleetReport();
  const seriesByPolicy = new Map(traffic.map(({ policy, ...series }) => [policy, series]));
  const { storeUp, instances } = engine.status();
  return {
    nowMs: Date.now(),
    startMs: (lastStep - STEPS + 1) * STEP_MS,
    stepMs: STEP_MS,
    windowMs: WINDOW_MS,
    complete,
    store: {
      shared: engine.shared,
      up: storeUp,
      instances: instances ?? null,
      latencyMs: monitor.latencyMs ?? null,
      lastOutage: monitor.lastOutage ?? null,
    },
    policies: describePolicies(limiter).map((policy) => {
      const series = seriesByPolicy.get(policy.name);
      const { allowed = [], refused = [], wouldRefuse = [] } = series ?? {};
      const totals = { allowed: sum(allowed), refused: sum(refused), wouldRefuse: sum(wouldRefuse) };
      return { ...policy, totals, series: series ?? null };
    }),
    top: { refused, wouldRefuse },
  };
}
