// The storm breaker. Its state lives in the engine, so one piece of code serves an instance or a fleet.
import { createLimiter, memoryStore, type Identity, type Limiter } from '@weirgate/core';
import { engineOf } from '@weirgate/core/internal';
import type { BreakerSettings, Settings } from '../settings';

/** A circuit that nobody probes closes by itself this long after its probe was due. */
const FORGET_MS = 600_000;

export class Breaker {
  readonly openForMs: number;
  readonly shared: boolean;
  private readonly own: Limiter;
  private readonly fleet: Limiter | undefined;
  /** Counts 429s, and is blocked from the circuit's opening until a probe is served. */
  private readonly storm: string;
  /** Gives out one probe per `openFor`. */
  private readonly probe: string;

  constructor(
    { name, store, instances, logger }: Settings,
    { threshold, within, openFor, shared }: BreakerSettings,
  ) {
    this.openForMs = openFor;
    this.shared = shared;
    this.storm = `client.storm.${name}`;
    this.probe = `client.probe.${name}`;
    const policies = {
      [this.storm]: { algorithm: 'sliding-log', limit: threshold, window: `${within}ms` },
      [this.probe]: { limit: 1, window: `${openFor}ms` },
    } as const;
    this.own = createLimiter({ store: memoryStore(), logger, policies });
    this.fleet = shared && store ? createLimiter({ store, instances, logger, policies }) : undefined;
  }

  async isOpen(key: Identity): Promise<boolean> {
    return (await this.limiter.peek(this.storm, key)).reason === 'blocked';
  }

  /** Returns 0 to the one caller who may probe now, and to the others the time until the next probe. */
  async claimProbe(key: Identity): Promise<number> {
    return (await this.limiter.consume(this.probe, key)).retryAfterMs;
  }

  /** Counts a 429. Returns true if it opened the circuit, or kept it open. */
  async refused(key: Identity, wasProbe: boolean): Promise<boolean> {
    if (!wasProbe) {
      const { remaining, reason } = await this.limiter.consume(this.storm, key);
      if (remaining > 0 || reason === 'blocked') return false;
    }
    await Promise.all([
      this.limiter.block(this.probe, key, `${this.openForMs}ms`),
      this.limiter.block(this.storm, key, `${this.openForMs + FORGET_MS}ms`),
    ]);
    return true;
  }

  /** Ends a run of 429s. Only a probe closes the circuit: other calls began before it opened. */
  async served(key: Identity, wasProbe: boolean): Promise<void> {
    await this.limiter.reset(this.storm, key);
    if (wasProbe) await this.limiter.unblock(this.storm, key);
  }

  async close(): Promise<void> {
    await Promise.all([this.own.close(), this.fleet?.close()]);
  }

  /** A store that is down can neither open nor close a circuit, so this instance then keeps its own. */
  private get limiter(): Limiter {
    return this.fleet && engineOf(this.fleet).status().storeUp ? this.fleet : this.own;
  }
}
