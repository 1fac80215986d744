// Keeps one limiter in step with the others on its store: how many there are, which modes were switched, and
// whether the store answers.
import type { Mode } from '../../policy/types';
import type { Membership, SharedStore } from '../../stores/types';
import { WeirgateError } from '../../support/errors';
import type { Log } from '../../support/log';
import { repeatWhileAlive } from '../../support/timers';
import type { Events } from '../events';
import type { Registry } from '../registry';
import type { SharedRunner } from './shared-runner';

export const MODES_TABLE = 'modes';
const BEAT_MS = 500;
/** After an outage the others may not have spoken yet, so a smaller count is believed only after this many beats in a row. */
const BEATS_REMEMBERED = 6;
const MISCONFIGURED_REMINDER_MS = 60_000;

const isMode = (entry: [string, string]): entry is [string, Mode] =>
  ['enforce', 'shadow', 'off'].includes(entry[1]);
const isMisconfiguration = (error: unknown): error is WeirgateError =>
  error instanceof WeirgateError && error.code === 'WEIRGATE_STORE_MISCONFIGURED';

export class Fleet {
  /** Pending until the first beat ends, so that no decision is made under a mode that the fleet has left. */
  joining: Promise<void> | undefined;
  /** Counts local mode switches, so that a beat that read before one cannot undo it. */
  switches = 0;
  private outage: { error: Error; sinceMs: number; reportedAtMs: number } | undefined;
  private readonly membership: Membership;
  private counts: ReadonlyMap<string, number>[] = [];
  private beating = false;
  private readonly stopBeating: () => void;
  private readonly stopWatching: () => Promise<void>;

  constructor(
    private readonly store: SharedStore,
    private readonly parts: { runner: SharedRunner; registry: Registry; events: Events; log: Log },
    private readonly givenInstances: number | undefined,
  ) {
    parts.runner.fallback.instances = givenInstances;
    this.membership = store.enlist();
    this.stopWatching = store.watch({
      down: (error) => this.down(error),
      up: () => this.up(),
      answered: (latencyMs) => parts.events.emit('store-call', { latencyMs }),
    });
    this.stopBeating = repeatWhileAlive<Fleet>(this, BEAT_MS, beatOnce);
    this.joining = this.beat().then(() => (this.joining = undefined));
  }

  get storeUp(): boolean {
    return this.outage === undefined;
  }

  async ready(): Promise<void> {
    await this.joining;
    if (isMisconfiguration(this.outage?.error)) throw this.outage.error;
  }

  async close(): Promise<void> {
    this.stopBeating();
    // The first calls are waiting for this too, and go ahead of us.
    await this.joining;
    this.membership.leave();
    return this.stopWatching();
  }

  async beat(): Promise<void> {
    const { runner, registry } = this.parts;
    runner.sweep();
    this.remind();
    if (this.beating) return;
    this.beating = true;
    const { switches } = this;
    const [count, modes] = await Promise.allSettled([
      this.membership.count(registry.all().map((policy) => policy.name)),
      this.store.notes.read(MODES_TABLE),
    ]);
    this.beating = false;
    if (modes.status === 'fulfilled' && switches === this.switches) {
      registry.switchModes(new Map([...modes.value].filter(isMode)));
    }
    if (count.status === 'fulfilled' && this.givenInstances === undefined) this.learn(count.value);
  }

  private learn(latest: ReadonlyMap<string, number>): void {
    const { fallback } = this.parts.runner;
    this.counts = [latest, ...this.counts].slice(0, BEATS_REMEMBERED);
    const most = (policy: string) => Math.max(...this.counts.map((count) => count.get(policy) ?? 0));
    fallback.instancesByPolicy = new Map([...latest.keys()].map((policy) => [policy, most(policy)]));
    if (latest.size > 0) fallback.instances = Math.max(...fallback.instancesByPolicy.values());
  }

  private down(error: Error): void {
    if (this.outage) {
      if (isMisconfiguration(error)) this.outage.error = error;
    } else {
      this.outage = { error, sinceMs: performance.now(), reportedAtMs: -Infinity };
      if (!isMisconfiguration(error)) {
        const message = `The store is down, so each policy follows its onStoreFailure: ${error.message}`;
        this.parts.log.write('warn', 'WEIRGATE_STORE_DOWN', message);
      }
      this.parts.events.emit('store-down', { error });
    }
    this.remind();
  }

  /** An outage ends by itself; a wrong password does not, so it is reported until someone mends it. */
  private remind(): void {
    const { outage } = this;
    if (!isMisconfiguration(outage?.error)) return;
    if (performance.now() - outage.reportedAtMs < MISCONFIGURED_REMINDER_MS) return;
    outage.reportedAtMs = performance.now();
    this.parts.log.write('error', outage.error.code, outage.error.message);
  }

  private up(): void {
    if (!this.outage) return;
    const downMs = Math.round(performance.now() - this.outage.sinceMs);
    this.outage = undefined;
    this.counts = [this.parts.runner.fallback.instancesByPolicy];
    this.parts.runner.payOwedRefunds();
    this.parts.log.write('info', 'WEIRGATE_STORE_UP', `The store is back after ${downMs} ms.`);
    this.parts.events.emit('store-up', { downMs });
  }
}

const beatOnce = (fleet: Fleet): void => void fleet.beat();
