import { ExponentialBackoff, fullJitterGenerator } from 'cockatiel';
import type { Settings } from './settings';

const LEAST_RESERVE = 10;

/** Back-off, and the budget that keeps retries from multiplying the load on a provider in trouble. */
export class Retries {
  private readonly backoff: ExponentialBackoff<number>;
  private readonly reserve: number;
  private saved: number;

  constructor(private readonly settings: Settings) {
    const { retry, concurrency, maxWait } = settings;
    // By default, enough for all that is in flight to be refused once.
    this.saved = this.reserve = retry.reserve ?? Math.max(concurrency, LEAST_RESERVE);
    this.backoff = new ExponentialBackoff({
      generator: fullJitterGenerator,
      initialDelay: retry.base,
      maxDelay: Math.min(retry.max, maxWait),
    });
  }

  /** Earns a new call's share of the budget, and returns its back-offs in milliseconds, one per refusal. */
  begin(): () => number {
    this.saved = Math.min(this.reserve, this.saved + this.settings.retry.budget);
    let step: ReturnType<ExponentialBackoff<number>['next']> | undefined;
    return () => (step = step ? step.next(undefined) : this.backoff.next()).duration;
  }

  /** Takes one retry from the budget, if there is one. */
  spend(): boolean {
    if (this.saved < 1) return false;
    this.saved--;
    return true;
  }
}
