// One credential's queue. A call books a turn with the fleet, waits for it, looks once more, and starts.
//
// Only the calls at the front book, a few milliseconds ahead. So instances take turns about, a long queue costs
// the store nothing, and a cooldown or a crash wastes few turns.
import type { Decision, Identity } from '@weirgate/core';
import { MAX_TIMER_MS } from '@weirgate/core/internal';
import { circuitOpen, waitTooLong } from '../errors';
import type { Report } from '../provider/report';
import { Queue } from './queue';
import { Standing, type Provider, type Ticket } from './standing';

/** Turns are booked this far ahead, so that a late timer or a round trip to the store leaves no gap. */
const LOOKAHEAD_MS = 30;
const MAX_BOOKED = 64;
/** A turn further off than this gives its slot back meanwhile, for other credentials to use. */
const MAX_IDLE_SLOT_MS = 100;
/** While the quota is unknown, a call waits this long at most for the one before it to bring word. */
const SCOUT_MS = 1000;

export interface Call {
  readonly order: number;
  readonly cost: number;
  /** True once it has started, failed or been aborted. */
  readonly settled: boolean;
  start(ticket: Ticket): void;
  /** Also takes it out of the lane. */
  fail(error: unknown): void;
}

interface Turn {
  readonly call: Call;
  /** True if it was booked while the wall seemed far. */
  readonly isBurst: boolean;
  /** The time that it takes up. */
  readonly spacingMs: number;
  booking?: Decision;
  atMs: number;
  hasSlot: boolean;
}

/** A delay is rounded up to a millisecond, which a turn that is shorter than that should not sleep through. */
function bookedDelayMs({ booking, spacingMs }: Turn): number {
  const delayMs = booking?.delayMs ?? 0;
  return delayMs === 1 && spacingMs < 1 ? 0 : delayMs;
}

export class Lane {
  readonly standing: Standing;
  private readonly queue = new Queue<Call>();
  private turns: Turn[] = [];
  /**
   * The turn of a call that left, kept for the next. One with turns behind it can't be refunded, so calls that
   * time out would otherwise push the fleet's turns ever further off.
   */
  private vacated: { atMs: number; cost: number } | undefined;
  private inFlight = 0;
  private lastStartMs = 0;
  /** When the bucket, having refused, has room again. */
  private refilledAtMs = 0;
  /** Slots that the bulkhead has handed over and no call has yet. */
  private spareSlots = 0;
  /** Set when a turn was lost for want of a slot, so that it can't happen twice running. */
  private keepsSlots = false;
  private running = false;
  private woken = false;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly provider: Provider,
    private readonly key: Identity,
  ) {
    this.standing = new Standing(provider, key);
  }

  enter(call: Call): void {
    this.queue.add(call);
    if (this.queue.first === call) this.wake();
  }

  leave(call: Call): void {
    this.queue.remove(call);
    this.wake();
  }

  /** Ends an attempt. `report` is undefined if it never got an answer. */
  async finish(ticket: Ticket, report: Report | undefined): Promise<void> {
    try {
      if (report) await this.standing.hear(ticket, report);
      if (ticket.isProbe && report?.status === 429) {
        this.failAll(circuitOpen(this.provider.settings.name, this.provider.breaker!.openForMs));
      }
    } finally {
      this.inFlight--;
      this.provider.bulkhead.release();
      this.wake();
    }
  }

  private readonly grantSlot = (): void => {
    this.spareSlots++;
    this.wake();
  };

  private readonly wake = (): void => {
    this.woken = true;
    if (!this.running) void this.run();
  };

  private async run(): Promise<void> {
    this.running = true;
    clearTimeout(this.timer);
    let nextMs = Infinity;
    while (this.woken) {
      // Calls made in one turn of the event loop then book together.
      await Promise.resolve();
      this.woken = false;
      nextMs = await this.step().catch((error: unknown) => {
        this.failAll(error);
        return Infinity;
      });
      for (let spare = this.spareSlots; spare > 0; spare--) {
        this.spareSlots--;
        this.provider.bulkhead.release();
      }
    }
    this.running = false;
    if (!this.queue.first && this.turns.length === 0) this.provider.bulkhead.forget(this.grantSlot);
    else if (nextMs < Infinity) {
      this.timer = setTimeout(this.wake, Math.min(Math.max(0, nextMs - performance.now()), MAX_TIMER_MS));
    }
  }

  /** Does what can be done now. Returns when to look again, unless woken sooner. */
  private async step(): Promise<number> {
    const last = this.turns.at(-1);
    if (last?.call.settled && last.booking?.allowed) {
      this.vacated = { atMs: last.atMs, cost: last.call.cost };
      last.booking = undefined;
    }
    this.giveUp((turn) => turn.call.settled);
    if (this.standing.resumeAtMs <= performance.now()) await this.startDue();

    const nowMs = performance.now();
    const { resumeAtMs } = this.standing;
    if (resumeAtMs > nowMs) {
      this.giveUp(() => true);
      const pausedMs = this.standing.pausedMs(nowMs);
      if (pausedMs > this.provider.settings.maxWait) this.failAll(this.tooLong(pausedMs));
      return resumeAtMs;
    }
    const bookAtMs = await this.bookAhead();
    const [next] = this.turns;
    if (next && next.atMs <= performance.now()) this.woken = true;
    return Math.min(bookAtMs, next?.atMs ?? Infinity);
  }

  /** Books turns for the calls at the front. Returns when more could be booked. */
  private async bookAhead(): Promise<number> {
    const { ledger } = this.provider;
    const { allowance } = this.standing;
    const nowMs = performance.now();
    if (this.refilledAtMs > nowMs) return this.refilledAtMs;
    const turns: Turn[] = [];
    const bookings: Promise<Decision | undefined>[] = [];
    let cost = this.turns.reduce((sum, turn) => sum + turn.call.cost, 0);
    let aheadMs = Math.max(0, (this.turns.at(-1)?.atMs ?? 0) - nowMs);
    let againAtMs = Infinity;

    for (let call; (call = this.queue.first) && aheadMs < LOOKAHEAD_MS;) {
      const booked = this.turns.length;
      const wallMs = allowance.waitMs(cost + call.cost, nowMs);
      // A call in flight may yet bring word of a refill.
      if (wallMs > this.provider.settings.maxWait && booked + this.inFlight === 0) {
        call.fail(this.tooLong(wallMs));
        continue;
      }
      const scouting = allowance.isUnknown(nowMs);
      const heldMs = scouting && this.inFlight > 0 ? this.lastStartMs + SCOUT_MS - nowMs : wallMs;
      if (heldMs > 0) againAtMs = nowMs + heldMs;
      if (heldMs > 0 || booked >= (scouting ? 1 : MAX_BOOKED) || !this.takeSlot()) break;

      cost += call.cost;
      const rate = allowance.rateFor(cost, nowMs);
      const spacingMs = ledger.spacingMs(call.cost, rate);
      aheadMs += spacingMs;
      this.queue.remove(call);
      const kept = this.vacated && this.vacated.atMs > nowMs ? this.vacated : undefined;
      this.vacated = undefined;
      if (kept) aheadMs += kept.atMs - nowMs;
      const turn = {
        call,
        isBurst: rate?.isBurst === true,
        spacingMs,
        atMs: kept?.atMs ?? Infinity,
        hasSlot: true,
      };
      turns.push(turn);
      this.turns.push(turn);
      bookings.push(ledger.book(this.key, Math.max(0, call.cost - (kept?.cost ?? 0)), rate));
    }

    const decisions = await Promise.all(bookings);
    const bookedAtMs = performance.now();
    turns.forEach((turn, index) => {
      turn.booking = decisions[index];
      this.schedule(turn, bookedAtMs, turn.atMs < Infinity ? turn.atMs - bookedAtMs : bookedDelayMs(turn));
    });
    // To keep the order, the calls behind a refused one go back too.
    const refused = turns.findIndex((turn) => turn.booking?.allowed === false);
    if (refused < 0) return againAtMs;
    this.giveUp((turn) => turns.indexOf(turn) >= refused);
    return (this.refilledAtMs = bookedAtMs + turns[refused].booking!.retryAfterMs);
  }

  /** Starts the calls whose turn has come, unless something has changed since they booked. */
  private async startDue(): Promise<void> {
    const { ledger, breaker } = this.provider;
    const due: Turn[] = [];
    for (const turn of this.turns) {
      if (turn.atMs > performance.now() || !(turn.hasSlot ||= this.takeSlot())) break;
      due.push(turn);
    }
    if (due.length === 0) {
      if (!(this.turns[0]?.atMs <= performance.now())) return;
      // To start whenever a slot comes free would be to start out of turn.
      this.keepsSlots = true;
      return this.giveUp(() => true);
    }

    const [isOpen = false, looks] = await Promise.all([
      breaker?.isOpen(this.key),
      Promise.all(due.map(({ call }) => ledger.start(this.key, call.cost))),
    ]);
    const mayProbe = isOpen && looks[0].allowed && (await this.standing.claimProbe());
    let going = !isOpen || mayProbe || !looks[0].allowed;
    for (const [index, turn] of due.entries()) {
      const look = looks[index];
      const started = going && !turn.call.settled && this.tryStart(turn, look, isOpen);
      if (!started) void look.refund();
      going &&= !isOpen && (started || turn.call.settled);
    }
  }

  private tryStart(turn: Turn, look: Decision, isProbe: boolean): boolean {
    const { standing } = this;
    const { allowance } = standing;
    const { cost } = turn.call;
    const nowMs = performance.now();
    if (look.reason === 'blocked') standing.notePause(look.retryAfterMs);
    else if (!look.allowed) this.schedule(turn, nowMs, look.retryAfterMs);
    if (!look.allowed || standing.resumeAtMs > nowMs) return false;

    // Only now is it known how much the other instances have spent.
    allowance.count(this.provider.ledger.totalOf(look) - cost, look.degraded);
    if (allowance.waitMs(cost, nowMs) > 0 || (turn.isBurst && !allowance.rateFor(cost, nowMs)?.isBurst)) {
      this.giveUp(() => true);
      return false;
    }
    this.turns.splice(this.turns.indexOf(turn), 1);
    this.inFlight++;
    this.lastStartMs = nowMs;
    this.keepsSlots = false;
    turn.call.start({ mark: allowance.begin(cost, nowMs), isProbe });
    return true;
  }

  private schedule(turn: Turn, nowMs: number, delayMs: number): void {
    turn.atMs = nowMs + delayMs;
    if (delayMs > MAX_IDLE_SLOT_MS && !this.keepsSlots) this.returnSlot(turn);
  }

  /** Hands turns back, newest first as only the last booked can be refunded, and requeues their calls. */
  private giveUp(chosen: (turn: Turn) => boolean): void {
    const lost = this.turns.filter(chosen);
    this.turns = this.turns.filter((turn) => !chosen(turn));
    for (const turn of lost.reverse()) {
      void turn.booking?.refund();
      this.returnSlot(turn);
      if (!turn.call.settled) this.queue.add(turn.call);
    }
  }

  /** Booked calls give their turns back at the next step. */
  private failAll(error: unknown): void {
    for (const { call } of this.turns) call.fail(error);
    while (this.queue.first) this.queue.first.fail(error);
  }

  private takeSlot(): boolean {
    if (this.spareSlots === 0) return this.provider.bulkhead.take(this.grantSlot);
    this.spareSlots--;
    return true;
  }

  private returnSlot(turn: Turn): void {
    if (turn.hasSlot) this.spareSlots++;
    turn.hasSlot = false;
  }

  private tooLong(askedMs: number): Error {
    return waitTooLong(this.provider.settings.name, askedMs, this.provider.settings.maxWait);
  }
}
