// Runs the adaptive policies: admits claims, times the requests, and feeds each limit its signals.
import { ALLOWED, TOO_COSTLY } from '../../algorithms/model';
import type { AdaptiveSettings, CompiledPolicy } from '../../policy/compiled';
import type { Priority } from '../../policy/types';
import { answer, OVERLOADED, UNKNOWN_WAIT_MS, type Claim } from '../../stores/claim';
import type { Notes } from '../../stores/types';
import { messageOf } from '../../support/errors';
import type { Log } from '../../support/log';
import { repeatWhileAlive } from '../../support/timers';
import type { Registry } from '../registry';
import { AdaptiveLimit } from './adaptive-limit';

const PERIOD_MS = 100;
const PERIODS_PER_SHARING = 10;
const SHARED_VALUE_TTL_MS = 5000;
/** A slot whose request hung up and never finished is taken back after this. */
const ABANDONED_SLOT_MS = 30_000;

interface Slot {
  readonly limit: AdaptiveLimit;
  readonly priority: Priority;
  readonly takenAtMs: number;
  lapsesAtMs: number;
}

const startingLimit = (policy: CompiledPolicy) => policy.budgetFor(undefined).rule.limit;

const endPeriod = (shedding: Shedding) => shedding.endPeriod();

let limitersMade = 0;

export class Shedding {
  /** Tells apart the limiters of one store, which share its instance id. */
  private readonly number = ++limitersMade;
  private readonly limits = new Map<string, AdaptiveLimit>();
  private readonly slots = new Map<Claim, Slot>();
  private stopTimer: (() => void) | undefined;
  private periodStartedAtMs = 0;
  private periods = 0;
  private endOfTurn: Promise<void> | undefined;

  constructor(
    private readonly registry: Registry,
    private readonly notes: Notes,
    private readonly instanceId: string,
    private readonly log: Log,
  ) {
    // The timer starts with the policy: started by a request, it would keep that request's context alive.
    registry.constrain((policy) => {
      if (!policy.adaptive || this.stopTimer) return;
      this.periodStartedAtMs = performance.now();
      this.stopTimer = repeatWhileAlive<Shedding>(this, PERIOD_MS, endPeriod);
    });
  }

  /** Answers the claim and, if `take`, holds its slots until `free`. */
  admit(claim: Claim, priority: Priority, take: boolean): void {
    const { policy } = claim.budget;
    if (claim.rule.limit === 0) return answer(claim, TOO_COSTLY, 0, 0);
    const limit = this.limitOf(policy);
    const room = limit.room(priority, policy.adaptive!);
    if (claim.cost > policy.adaptive!.ceiling) return answer(claim, TOO_COSTLY, room, 0);
    // A request dearer than the whole limit would never run otherwise.
    if (claim.cost > room && (room === 0 || limit.inFlight > 0))
      return answer(claim, OVERLOADED, room, UNKNOWN_WAIT_MS);
    answer(claim, ALLOWED, take ? Math.max(0, room - claim.cost) : room, 0);
    if (!take) return;
    limit.take(priority, claim.cost);
    this.slots.set(claim, { limit, priority, takenAtMs: performance.now(), lapsesAtMs: Infinity });
  }

  /** Frees a slot whose request never ran. */
  free(claim: Claim): void {
    const slot = this.slots.get(claim);
    if (this.slots.delete(claim)) slot!.limit.take(slot!.priority, -claim.cost);
  }

  /**
   * Frees a slot when this turn of the event loop ends. Handlers that never wait finish one by one, so otherwise
   * only one would ever be in flight, however long the line outside.
   */
  async finish(claim: Claim): Promise<void> {
    if (!this.slots.has(claim)) return;
    await (this.endOfTurn ??= new Promise((resolve) =>
      setTimeout(() => resolve((this.endOfTurn = undefined)), 0),
    ));
    const slot = this.slots.get(claim);
    slot?.limit.sample(performance.now() - slot.takenAtMs);
    this.free(claim);
  }

  abandon(claim: Claim): void {
    const slot = this.slots.get(claim);
    if (slot) slot.lapsesAtMs = Math.min(slot.lapsesAtMs, performance.now() + ABANDONED_SLOT_MS);
  }

  status(policy: CompiledPolicy): { inFlight: number; adaptiveLimit: number } {
    const limit = this.limits.get(policy.name);
    return {
      inFlight: limit?.inFlight ?? 0,
      adaptiveLimit: Math.floor(limit?.limit ?? startingLimit(policy)),
    };
  }

  close(): void {
    this.stopTimer?.();
  }

  private limitOf(policy: CompiledPolicy): AdaptiveLimit {
    let limit = this.limits.get(policy.name);
    if (!limit) this.limits.set(policy.name, (limit = new AdaptiveLimit(startingLimit(policy))));
    return limit;
  }

  endPeriod(): void {
    const nowMs = performance.now();
    const eventLoopDelayMs = nowMs - this.periodStartedAtMs - PERIOD_MS;
    this.periodStartedAtMs = nowMs;
    const sharing = ++this.periods % PERIODS_PER_SHARING === 0;
    if (sharing) for (const [claim, slot] of this.slots) if (slot.lapsesAtMs <= nowMs) this.free(claim);
    for (const [name, limit] of this.limits) {
      const policy = this.registry.find(name);
      const settings = policy?.adaptive;
      if (!settings) this.limits.delete(name);
      if (!settings || policy.mode === 'off' || startingLimit(policy) === 0) continue;
      const signal = Math.max(
        eventLoopDelayMs / (settings.maxEventLoopDelayMs ?? Infinity),
        this.loadOf(policy),
      );
      limit.adjust(settings, startingLimit(policy), signal);
      // While the store is down, each instance goes by its own signals alone.
      if (sharing && settings.shared) this.share(name, limit, settings).catch(() => undefined);
    }
  }

  private loadOf({ adaptive, name }: CompiledPolicy): number {
    try {
      const load: unknown = adaptive!.load ? adaptive!.load() : 0;
      if (load instanceof Promise) load.catch(() => undefined);
      if (Number(load) >= 0) return Number(load);
      throw new Error('it did not return a number, 0 or more');
    } catch (error) {
      this.log.warnOnce(
        'WEIRGATE_LOAD_FAILED',
        `load() of policy "${name}" is ignored: ${messageOf(error)}`,
        name,
      );
      return 0;
    }
  }

  /** Moves halfway to the fleet's mean. */
  private async share(
    name: string,
    limit: AdaptiveLimit,
    { floor, ceiling }: AdaptiveSettings,
  ): Promise<void> {
    const table = `adaptive:${name}`;
    await this.notes.put(
      table,
      `${this.instanceId}.${this.number}`,
      String(limit.limit),
      SHARED_VALUE_TTL_MS,
    );
    const values = [...(await this.notes.read(table)).values()].map(Number).filter((value) => value >= 1);
    if (values.length < 2) return;
    const mean = values.reduce((sum, value) => sum + value) / values.length;
    limit.limit = Math.min(ceiling, Math.max(floor, (limit.limit + mean) / 2));
  }
}
