// Runs the adaptive policies: admits claims, times the requests, and feeds each limit its signals.
import { ALLOWED, TOO_COSTLY } from '../../algorithms/model';
import type { CompiledPolicy } from '../../policy/compiled';
import type { Priority } from '../../policy/types';
import { answer, OVERLOADED, UNKNOWN_WAIT_MS, type Claim } from '../../stores/claim';
import type { Notes } from '../../stores/types';
import { messageOf } from '../../support/errors';
import type { Log } from '../../support/log';
import { unref } from '../../support/timers';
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

export class Shedding {
  private readonly limits = new Map<string, { policy: CompiledPolicy; limit: AdaptiveLimit }>();
  private readonly slots = new Map<Claim, Slot>();
  private timer: ReturnType<typeof setInterval> | undefined;
  private periodStartedAtMs = 0;
  private periods = 0;
  private endOfTurn: Promise<void> | undefined;

  constructor(
    private readonly notes: Notes,
    private readonly instanceId: string,
    private readonly log: Log,
  ) {}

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
    const limit = this.limits.get(policy.name)?.limit;
    return {
      inFlight: limit?.inFlight ?? 0,
      adaptiveLimit: Math.floor(limit?.limit ?? startingLimit(policy)),
    };
  }

  close(): void {
    clearInterval(this.timer);
  }

  private limitOf(policy: CompiledPolicy): AdaptiveLimit {
    let running = this.limits.get(policy.name);
    if (!running)
      this.limits.set(policy.name, (running = { policy, limit: new AdaptiveLimit(startingLimit(policy)) }));
    running.policy = policy;
    if (this.timer === undefined) {
      this.periodStartedAtMs = performance.now();
      this.timer = unref(setInterval(() => this.endPeriod(), PERIOD_MS));
    }
    return running.limit;
  }

  private endPeriod(): void {
    const nowMs = performance.now();
    const eventLoopDelayMs = nowMs - this.periodStartedAtMs - PERIOD_MS;
    this.periodStartedAtMs = nowMs;
    const sharing = ++this.periods % PERIODS_PER_SHARING === 0;
    if (sharing) for (const [claim, slot] of this.slots) if (slot.lapsesAtMs <= nowMs) this.free(claim);
    for (const { policy, limit } of this.limits.values()) {
      const settings = policy.adaptive!;
      const signal = Math.max(
        eventLoopDelayMs / (settings.maxEventLoopDelayMs ?? Infinity),
        this.loadOf(policy),
      );
      limit.adjust(settings, startingLimit(policy), signal);
      // While the store is down, each instance goes by its own signals alone.
      if (sharing && settings.shared) this.share(policy.name, limit).catch(() => undefined);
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
  private async share(name: string, limit: AdaptiveLimit): Promise<void> {
    const table = `adaptive:${name}`;
    await this.notes.put(table, this.instanceId, String(limit.limit), SHARED_VALUE_TTL_MS);
    const values = [...(await this.notes.read(table)).values()].map(Number).filter((value) => value >= 1);
    if (values.length > 1)
      limit.limit = (limit.limit + values.reduce((sum, value) => sum + value) / values.length) / 2;
  }
}
