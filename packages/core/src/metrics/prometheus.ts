import type * as PromClient from 'prom-client';
import * as v from 'valibot';
import type { Limiter } from '../limiter/types';
import { expected, options, validate } from '../policy/validate';
import { Collector, STORE_LATENCY } from './collector';
import { loadPeer } from './peer';

export interface PrometheusOptions {
  /** A prom-client `Registry`. Default: its global one. */
  registry?: { getSingleMetric(name: string): unknown };
}

const schema = options({
  registry: v.optional(
    v.custom<PromClient.Registry>(
      (value) => typeof (value as PromClient.Registry | null)?.getSingleMetric === 'function',
      expected('a prom-client Registry'),
    ),
  ),
});

const underscored = (name: string): string => name.replaceAll('.', '_');
const LATENCY_NAME = `${underscored(STORE_LATENCY.name)}_seconds`;

/** Found through a registered metric rather than the registry, so that a cleared registry starts afresh. */
const collectors = new WeakMap<object, Collector>();

function register(client: typeof PromClient, registry: PromClient.Registry): Collector {
  const registers = [registry];
  const { help, bucketsSeconds } = STORE_LATENCY;
  const latency = new client.Histogram({ name: LATENCY_NAME, help, buckets: [...bucketsSeconds], registers });
  const collector = new Collector((seconds) => latency.observe(seconds));
  for (const instrument of collector.instruments) {
    const { name, kind, help, labelNames } = instrument;
    const collect = (): void => {
      metric.reset();
      for (const [value, labels] of instrument.samples()) metric.inc(labels, value);
    };
    const metric =
      kind === 'counter'
        ? new client.Counter({ name: `${underscored(name)}_total`, help, labelNames, registers, collect })
        : new client.Gauge({ name: underscored(name), help, labelNames, registers, collect });
  }
  collectors.set(latency, collector);
  return collector;
}

/** Reports the limiter through prom-client. Several limiters may share a registry. Returns a function that stops. */
export function prometheusMetrics(limiter: Limiter, settings: PrometheusOptions = {}): () => void {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- an optional peer
  const client = loadPeer('prom-client', () => require('prom-client') as typeof PromClient);
  const { registry = client.register } = validate(schema, settings);
  const latency = registry.getSingleMetric(LATENCY_NAME);
  return ((latency && collectors.get(latency)) ?? register(client, registry)).add(limiter);
}
