// How many requests one instance can take at once, found by additive increase and multiplicative decrease.
import type { AdaptiveSettings } from '../../policy/compiled';
import type { Priority } from '../../policy/types';

/** Lower priorities stop short of the limit, which leaves the rest to higher ones. */
const SHARE_OF_LIMIT = { low: 0.5, normal: 0.8, high: 1 };
const RANK: Record<Priority, number> = { low: 0, normal: 1, high: 2, critical: 3 };
/** Without a target, latency may rise to this multiple of the unloaded figure, plus a margin for timer noise. */
const TOLERANCE = 1.4;
const NOISE_MS = 2;
/** The share of a slower sample that the unloaded figure takes on, when the instance's own load cannot be the cause. */
const BASELINE_DRIFT = 0.1;

export const isPriority = (value: unknown): value is Priority => Object.hasOwn(RANK, value as string);

export class AdaptiveLimit {
  inFlight = 0;
  private criticalInFlight = 0;
  /** Ranks below this are refused outright: the limit is at its floor and the signals still say overload. */
  private lowestRank = 0;
  private unloadedMs = Infinity;
  private peakInFlight = 0;
  private latencySumMs = 0;
  private samples = 0;

  constructor(public limit: number) {}

  /** Slots that a request of this priority could take now. */
  room(priority: Priority, { ceiling }: AdaptiveSettings): number {
    if (RANK[priority] < this.lowestRank) return 0;
    // Critical work is never crowded out by lesser work that got in first; that work then finds no room.
    const room =
      priority === 'critical'
        ? Math.min(Math.floor(this.limit) - this.criticalInFlight, ceiling - this.inFlight)
        : this.slotsFor(priority) - this.inFlight;
    return Math.max(0, room);
  }

  /** Takes slots, or with a negative count frees them. */
  take(priority: Priority, slots: number): void {
    this.inFlight += slots;
    if (priority === 'critical') this.criticalInFlight += slots;
    if (this.inFlight > this.peakInFlight) this.peakInFlight = this.inFlight;
  }

  sample(latencyMs: number): void {
    this.latencySumMs += latencyMs;
    this.samples++;
  }

  /** Ends one period. `signal` is the worst of event-loop delay and the app's load, where more than 1 is overload. */
  adjust(settings: AdaptiveSettings, startingLimit: number, signal: number): void {
    const { floor, ceiling } = settings;
    const busy = this.peakInFlight >= this.slotsFor('low');
    const overload = Math.max(signal, this.latencyOverload(settings, busy));
    if (overload > 1) {
      if (signal > 1 && this.limit <= floor) this.lowestRank = Math.min(this.lowestRank + 1, RANK.critical);
      this.limit *= Math.min(0.9, Math.max(0.5, 1 / overload));
    } else if (this.lowestRank > 0) {
      this.lowestRank--;
    } else if (busy) {
      // Steps are larger while latency is far from its bound.
      if (this.samples > 0) this.limit += Math.max(1, this.limit * Math.min(0.1, (1 - overload) / 2));
    } else if (this.limit < startingLimit) {
      this.limit = Math.min(startingLimit, this.limit * 1.1);
    }
    this.limit = Math.min(ceiling, Math.max(floor, this.limit));
    this.peakInFlight = this.inFlight;
    this.latencySumMs = this.samples = 0;
  }

  private slotsFor(priority: keyof typeof SHARE_OF_LIMIT): number {
    return Math.max(1, Math.floor(this.limit * SHARE_OF_LIMIT[priority]));
  }

  private latencyOverload({ targetLatencyMs, floor }: AdaptiveSettings, busy: boolean): number {
    if (this.samples === 0) return 0;
    const meanMs = this.latencySumMs / this.samples;
    if (targetLatencyMs !== undefined) return meanMs / targetLatencyMs;
    if (this.unloadedMs === Infinity) this.unloadedMs = meanMs;
    const overload = meanMs / (this.unloadedMs * TOLERANCE + NOISE_MS);
    const unloaded = this.limit <= floor || (!busy && overload <= 1) || this.peakInFlight <= floor;
    if (unloaded || meanMs < this.unloadedMs) this.unloadedMs += (meanMs - this.unloadedMs) * BASELINE_DRIFT;
    // A slow route on a quiet instance is no overload.
    return busy ? overload : 0;
  }
}
