import { randomUUID } from 'node:crypto';
import type { Engine } from '../../limiter/engine-types';
import { engineOf } from '../../limiter/limiter';
import type { Limiter } from '../../limiter/types';
import { onOutcome } from '../../metrics/outcome';
import { repeatWhileAlive } from '../../support/timers';
import { Recorder } from './recorder';
import { mergeReports, readReport, WINDOW_MS, writeReport, type Report } from './report';

const TABLE = 'traffic';
const PUBLISH_MS = 2000;
/** An idle instance publishes this often while it has figures, so that they age. */
const IDLE_PUBLISH_MS = 30_000;
const LATENCY_SMOOTHING = 0.1;

export interface FleetReport extends Report {
  /** False when the store could not be read, so the figures are this instance's alone. */
  readonly complete: boolean;
}

/**
 * Records a limiter's decisions and shares them with the fleet. Each instance writes one note on a timer, so the
 * calls to the store do not grow with the traffic.
 */
export class Monitor {
  private static readonly byLimiter = new WeakMap<Limiter, Monitor>();

  /** A moving average of recent round trips to the store. */
  latencyMs: number | undefined;
  lastOutage: { startMs: number; endMs: number | undefined; error: string } | undefined;

  private readonly engine: Engine;
  private readonly recorder = new Recorder();
  private readonly field = randomUUID();
  private published = { recorded: 0, atMs: 0, empty: true };

  /** One for each limiter, however many admin APIs are mounted on it, so that nothing is counted twice. */
  static of(limiter: Limiter): Monitor {
    const monitor = Monitor.byLimiter.get(limiter) ?? new Monitor(limiter);
    Monitor.byLimiter.set(limiter, monitor);
    return monitor;
  }

  private constructor(limiter: Limiter) {
    this.engine = engineOf(limiter);
    onOutcome(limiter, (outcome, limit) => this.recorder.record(outcome, limit, Date.now()));
    if (!this.engine.shared) return;
    limiter.on('store-call', ({ latencyMs }) => {
      this.latencyMs ??= latencyMs;
      this.latencyMs += (latencyMs - this.latencyMs) * LATENCY_SMOOTHING;
    });
    limiter.on('store-down', ({ error }) => {
      this.lastOutage = { startMs: Date.now(), endMs: undefined, error: error.message };
    });
    limiter.on('store-up', () => {
      if (this.lastOutage) this.lastOutage.endMs = Date.now();
    });
    const stop = repeatWhileAlive<Monitor>(this, PUBLISH_MS, publish);
    this.engine.onClose(() => {
      stop();
      return this.publish();
    });
  }

  async fleetReport(onlyPolicy?: string): Promise<FleetReport> {
    const { shared, notes } = this.engine;
    const read = shared ? await notes.read(TABLE).catch(() => undefined) : new Map<string, string>();
    const others = [...(read ?? [])].flatMap(
      ([field, note]) => (field !== this.field && readReport(note)) || [],
    );
    const nowMs = Date.now();
    const merged = mergeReports([this.recorder.report(nowMs), ...others], nowMs, onlyPolicy);
    return { ...merged, complete: read !== undefined };
  }

  /** Never rejects. A note replaces the last one whole, so one that is lost or repeated miscounts nothing. */
  async publish(): Promise<void> {
    const { recorded } = this.recorder;
    const last = this.published;
    const atMs = Date.now();
    if (recorded === last.recorded && (last.empty || atMs - last.atMs < IDLE_PUBLISH_MS)) return;
    const report = this.recorder.report(atMs);
    const empty = report.traffic.length === 0;
    try {
      await this.engine.notes.put(TABLE, this.field, writeReport(report), empty ? 0 : WINDOW_MS);
      this.published = { recorded, atMs, empty };
      // Expired notes are dropped on a read. Without one, each restart would leave its note behind for good.
      if (last.atMs === 0) await this.engine.notes.read(TABLE);
    } catch {
      // The limiter reports the outage, and the next tick tries again.
    }
  }
}

/** Outside the class, so that the timer holds no reference to a monitor. */
const publish = (monitor: Monitor): void => void monitor.publish();
