import type { EngineStatus } from '../limiter/engine-types';
import { engineOf } from '../limiter/limiter';
import type { Limiter } from '../limiter/types';
import { onOutcome } from './outcome';
import { DecisionTally, PolicyTally, type Sample } from './tally';

/** A metric that is read when it is scraped. */
export interface Instrument {
  /** In OpenTelemetry's spelling. Prometheus gets underscores, and `_total` after a counter. */
  readonly name: string;
  readonly kind: 'counter' | 'gauge';
  readonly help: string;
  readonly labelNames: readonly string[];
  samples(): Iterable<Sample>;
}

export const STORE_LATENCY = {
  name: 'weirgate.store.latency',
  help: 'Round trips to the shared store.',
  bucketsSeconds: [0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1],
};

/** Adds up what any number of limiters do, for one metrics library to read. */
export class Collector {
  private readonly stops = new Map<Limiter, () => void>();
  private readonly decisions = new DecisionTally();
  private readonly degraded = new PolicyTally();
  private readonly nearLimit = new PolicyTally();
  private readonly lockouts = new PolicyTally();
  private outages = 0;

  readonly instruments: readonly Instrument[] = [
    {
      name: 'weirgate.decisions',
      kind: 'counter',
      help: 'Decisions, counted once for each policy that took part.',
      labelNames: ['policy', 'plan', 'route', 'outcome', 'reason'],
      samples: () => this.decisions.samples(),
    },
    {
      name: 'weirgate.degraded_decisions',
      kind: 'counter',
      help: 'Decisions that were made without the store.',
      labelNames: ['policy'],
      samples: () => this.degraded.samples(),
    },
    {
      name: 'weirgate.near_limit',
      kind: 'counter',
      help: 'Times that a client crossed the soft warning threshold.',
      labelNames: ['policy'],
      samples: () => this.nearLimit.samples(),
    },
    {
      name: 'weirgate.lockouts',
      kind: 'counter',
      help: 'Offences that started a lockout.',
      labelNames: ['policy'],
      samples: () => this.lockouts.samples(),
    },
    {
      name: 'weirgate.store.outages',
      kind: 'counter',
      help: 'Times that the shared store stopped answering.',
      labelNames: [],
      samples: () => [[this.outages, {}]],
    },
    {
      name: 'weirgate.store.degraded',
      kind: 'gauge',
      help: '1 while the shared store, or a part of it, is down.',
      labelNames: [],
      samples: () => [[this.statuses().some(({ storeUp }) => !storeUp) ? 1 : 0, {}]],
    },
    {
      name: 'weirgate.in_flight',
      kind: 'gauge',
      help: 'Concurrency and adaptive slots that this instance holds.',
      labelNames: ['policy'],
      samples: () => this.slots('inFlight'),
    },
    {
      name: 'weirgate.adaptive_limit',
      kind: 'gauge',
      help: 'The slots that an adaptive policy allows now.',
      labelNames: ['policy'],
      samples: () => this.slots('adaptiveLimit'),
    },
  ];

  constructor(private readonly recordLatency: (seconds: number) => void) {}

  /** Counts the limiter once, however often it is added, until it closes or the returned function is called. */
  add(limiter: Limiter): () => void {
    const engine = engineOf(limiter);
    const known = this.stops.get(limiter);
    if (known) return known;
    const listeners = [
      onOutcome(limiter, (outcome, limit, { route, decision }) => {
        this.decisions.add(outcome, limit, route);
        if (decision.degraded) this.degraded.add(limit.policy);
      }),
      limiter.on('near-limit', ({ policy }) => this.nearLimit.add(policy)),
      limiter.on('lockout', ({ policy }) => this.lockouts.add(policy)),
      limiter.on('store-down', () => this.outages++),
      limiter.on('store-call', ({ latencyMs }) => this.recordLatency(latencyMs / 1000)),
    ];
    const stop = (): void => {
      if (this.stops.get(limiter) === stop) this.stops.delete(limiter);
      listeners.forEach((remove) => remove());
    };
    this.stops.set(limiter, stop);
    engine.onClose(stop);
    return stop;
  }

  private statuses(): EngineStatus[] {
    return [...this.stops.keys()].map((limiter) => engineOf(limiter).status());
  }

  private slots(figure: 'inFlight' | 'adaptiveLimit'): Sample[] {
    const tally = new PolicyTally();
    for (const slots of this.statuses().flatMap((status) => status.slots)) {
      const value = slots[figure];
      if (value !== undefined) tally.add(slots.policy, value);
    }
    return tally.samples();
  }
}
