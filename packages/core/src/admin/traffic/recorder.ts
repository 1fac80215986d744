import type { LimitResult } from '../../limiter/types';
import type { Outcome } from '../../metrics/outcome';
import { HeavyHitters, topOf, type Hitter } from './heavy-hitters';
import {
  MAX_LISTED,
  noTraffic,
  SERIES,
  stepAt,
  STEPS,
  sum,
  WINDOW_MS,
  type ListName,
  type PolicyTraffic,
  type Report,
} from './report';

const MINUTE_MS = 60_000;
/** The clients kept from a minute that is over. */
const KEPT_PER_MINUTE = 200;
/** The policies in one report: those that refused most, then the busiest. */
const MAX_REPORTED_POLICIES = 100;

/** The most frequent clients of the window, kept by the minute so that old offences drop out. */
class RecentHitters {
  private minute = 0;
  private current = new HeavyHitters();
  private past: { minute: number; hitters: Hitter[] }[] = [];

  add({ policy, key }: LimitResult, nowMs: number): void {
    this.advance(nowMs);
    this.current.add(policy, key, nowMs);
  }

  top(nowMs: number): Hitter[] {
    this.advance(nowMs);
    return topOf([this.current.hitters(), ...this.past.map(({ hitters }) => hitters)], MAX_LISTED);
  }

  private advance(nowMs: number): void {
    const minute = Math.floor(nowMs / MINUTE_MS);
    if (minute === this.minute) return;
    this.past.push({ minute: this.minute, hitters: topOf([this.current.hitters()], KEPT_PER_MINUTE) });
    const minutes = WINDOW_MS / MINUTE_MS;
    this.past = this.past.filter((each) => each.minute > minute - minutes).slice(-minutes);
    this.current = new HeavyHitters();
    this.minute = minute;
  }
}

/** What this instance decided in the window. Recording touches only memory, and the memory is bounded. */
export class Recorder {
  /** Rises with every record, so that a reader can tell whether anything is new. */
  recorded = 0;
  private lastStep = 0;
  private readonly traffic = new Map<string, PolicyTraffic>();
  private readonly lists: Record<ListName, RecentHitters> = {
    refused: new RecentHitters(),
    wouldRefuse: new RecentHitters(),
  };

  record(outcome: Outcome, limit: LimitResult, nowMs: number): void {
    if (outcome === 'refused-by-other') return;
    this.recorded++;
    this.advance(nowMs);
    let traffic = this.traffic.get(limit.policy);
    if (!traffic) this.traffic.set(limit.policy, (traffic = noTraffic(limit.policy)));
    if (outcome === 'allowed') {
      traffic.allowed[STEPS - 1]++;
      return;
    }
    const name = outcome === 'refused' ? 'refused' : 'wouldRefuse';
    traffic[name][STEPS - 1]++;
    // An outage refuses whoever calls, which says nothing about the client.
    if (limit.reason !== 'store-unavailable') this.lists[name].add(limit, nowMs);
  }

  /** The series are this recorder's own arrays: read them before the next record. */
  report(nowMs: number): Report {
    this.advance(nowMs);
    const traffic = [...this.traffic.values()]
      .map((each) => ({
        each,
        refusals: sum(each.refused) + sum(each.wouldRefuse),
        allowed: sum(each.allowed),
      }))
      .sort((a, b) => b.refusals - a.refusals || b.allowed - a.allowed)
      .slice(0, MAX_REPORTED_POLICIES)
      .map(({ each }) => each);
    const { refused, wouldRefuse } = this.lists;
    return {
      lastStep: this.lastStep,
      traffic,
      refused: refused.top(nowMs),
      wouldRefuse: wouldRefuse.top(nowMs),
    };
  }

  /** Slides every series up to now. After the clock steps back, the last step takes all until time catches up. */
  private advance(nowMs: number): void {
    const step = stepAt(nowMs);
    if (step <= this.lastStep) return;
    const elapsed = Math.min(STEPS, step - this.lastStep);
    this.lastStep = step;
    for (const [policy, traffic] of this.traffic) {
      for (const name of SERIES) traffic[name].copyWithin(0, elapsed).fill(0, STEPS - elapsed);
      if (SERIES.every((name) => sum(traffic[name]) === 0)) this.traffic.delete(policy);
    }
  }
}
