import { WeirgateError } from '../support/errors';
import { unref } from '../support/timers';
import type { StoreWatcher } from './types';

const PROBE_INTERVAL_MS = 200;

/** A call met an open breaker, so the store never saw it and it is safe to make again. */
export class NotSent extends Error {}

/** A call was turned away though the store is not down, so no outage reports it. Its message is a fixed text. */
export class TurnedAway extends Error {}

/** Tells every limiter on a store how it is doing. The store is up when none of its parts is down. */
export class Health {
  private readonly watchers = new Set<StoreWatcher>();
  private connection: { close(): Promise<void> } | undefined;
  private readonly failures = new Map<Breaker, Error>();

  /** Connects for the first watcher. When the last one stops, calls `leave` and closes the connection. */
  watch(
    watcher: StoreWatcher,
    connect: () => { close(): Promise<void> },
    leave: () => void,
  ): () => Promise<void> {
    if (this.watchers.size === 0) this.connection = connect();
    this.watchers.add(watcher);
    for (const error of this.failures.values()) watcher.down(error);
    return async () => {
      if (!this.watchers.delete(watcher) || this.watchers.size > 0) return;
      leave();
      await this.connection?.close();
    };
  }

  report(part: Breaker, error: Error | undefined): void {
    if (error) {
      this.failures.set(part, error);
      for (const watcher of this.watchers) watcher.down(error);
    } else if (this.failures.delete(part) && this.failures.size === 0) {
      for (const watcher of this.watchers) watcher.up();
    }
  }

  answered(latencyMs: number): void {
    for (const watcher of this.watchers) watcher.answered(latencyMs);
  }
}

/** While open, callers fail at once with `error`. Only the background probe waits on the store, and it closes it. */
export class Breaker {
  error: Error | undefined;
  private timer: ReturnType<typeof setTimeout> | undefined;
  private stopped = false;

  constructor(
    private readonly health: Health,
    /** Resolves if the store is fit for use, and always settles. */
    private readonly probe: () => Promise<void>,
  ) {}

  open(error: Error): void {
    if (this.error) return;
    this.fail(error);
  }

  /** Fails all later calls, quietly. */
  stop(): void {
    this.stopped = true;
    this.error = new Error('the limiter is closed');
    clearTimeout(this.timer);
    this.health.report(this, undefined);
  }

  private fail(error: Error): void {
    if (this.stopped) return;
    this.error = error instanceof WeirgateError ? error : new NotSent(error.message);
    // The jitter keeps a fleet from returning in one instant.
    this.timer = unref(setTimeout(() => this.tryProbe(), PROBE_INTERVAL_MS * (0.75 + Math.random() / 2)));
    this.health.report(this, error);
  }

  private tryProbe(): void {
    this.probe().then(
      () => {
        if (this.stopped) return;
        this.error = undefined;
        this.health.report(this, undefined);
      },
      (error: Error) => this.fail(error),
    );
  }
}
