import type * as Api from '@opentelemetry/api';
import * as v from 'valibot';
import { engineOf } from '../limiter/limiter';
import type { Limiter } from '../limiter/types';
import { expected, options, validate } from '../policy/validate';
import { Collector, STORE_LATENCY } from './collector';
import { loadPeer } from './peer';

export interface OpenTelemetryOptions {
  /** An OpenTelemetry `Meter`. Default: `'weirgate'` from the global provider, which must be set up first. */
  meter?: { createObservableCounter(name: string): unknown };
}

const schema = options({
  meter: v.optional(
    v.custom<Api.Meter>(
      (value) => typeof (value as Api.Meter | null)?.createObservableCounter === 'function',
      expected('an OpenTelemetry Meter'),
    ),
  ),
});

const collectors = new WeakMap<Api.Meter, Collector>();

function register(meter: Api.Meter): Collector {
  const latency = meter.createHistogram(STORE_LATENCY.name, {
    description: STORE_LATENCY.help,
    unit: 's',
    advice: { explicitBucketBoundaries: STORE_LATENCY.bucketsSeconds },
  });
  const collector = new Collector((seconds) => latency.record(seconds));
  for (const instrument of collector.instruments) {
    const { name, kind, help: description } = instrument;
    const observable =
      kind === 'counter'
        ? meter.createObservableCounter(name, { description })
        : meter.createObservableGauge(name, { description });
    observable.addCallback((result) => {
      for (const [value, labels] of instrument.samples()) result.observe(value, labels);
    });
  }
  collectors.set(meter, collector);
  return collector;
}

/** Reports the limiter through OpenTelemetry. Several limiters may share a meter. Returns a function that stops. */
export function openTelemetryMetrics(limiter: Limiter, settings: OpenTelemetryOptions = {}): () => void {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- an optional peer
  const api = loadPeer('@opentelemetry/api', () => require('@opentelemetry/api') as typeof Api);
  const { meter = api.metrics.getMeter('weirgate') } = validate(schema, settings);
  // The API hands out a meter that drops everything, for good, until a provider is registered.
  if (meter === api.createNoopMeter()) {
    engineOf(limiter).log.warnOnce(
      'WEIRGATE_NO_METER_PROVIDER',
      'OpenTelemetry has no meter provider, so no metrics are reported. Start the SDK before openTelemetryMetrics().',
    );
    return () => undefined;
  }
  return (collectors.get(meter) ?? register(meter)).add(limiter);
}
