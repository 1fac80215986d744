// How one credential stands with the provider: its quota, its cooldown and its circuit.
import type { Identity } from '@weirgate/core';
import { Allowance, type Mark } from '../provider/allowance';
import type { Report } from '../provider/report';
import type { Settings } from '../settings';
import type { Breaker } from './breaker';
import type { Bulkhead } from './bulkhead';
import type { Ledger } from './ledger';

/** After a cooldown each instance waits a random part of this share more, so they don't return as one. */
const SPREAD_SHARE = 0.1;
const MAX_SPREAD_MS = 5000;
/** A wait is believed for this long past `maxWait`, so one wild header can't stop a fleet for months. */
const MAX_BELIEVED_MS = 86_400_000;
/** How often to look whether another instance's probe has closed the circuit. */
const CIRCUIT_POLL_MS = 250;

/** What all the credentials of one provider share. */
export interface Provider {
  readonly settings: Settings;
  readonly ledger: Ledger;
  readonly breaker: Breaker | undefined;
  readonly bulkhead: Bulkhead;
}

/** Leave to make one attempt. */
export interface Ticket {
  readonly mark: Mark;
  readonly isProbe: boolean;
}

/** Times are `performance.now()`. */
export class Standing {
  readonly allowance: Allowance;
  private pausedUntilMs = 0;
  private spreadMs = 0;
  /** While the circuit is known to be open: when to look at it again, and when its probe is due. */
  private circuit: { lookAtMs: number; probeAtMs: number } | undefined;
  private countedRefusal = false;

  constructor(
    private readonly provider: Provider,
    private readonly key: Identity,
  ) {
    this.allowance = new Allowance(provider.settings);
  }

  /** What is left of the cooldown, as far as this instance knows. */
  pausedMs(nowMs: number): number {
    return this.pausedUntilMs - nowMs;
  }

  /** No call starts before this. */
  get resumeAtMs(): number {
    return Math.max(this.pausedUntilMs + this.spreadMs, this.circuit?.lookAtMs ?? 0);
  }

  /** The time until the next probe if the circuit is known to be open, else 0. */
  openMs(nowMs: number): number {
    return this.circuit && this.circuit.lookAtMs > nowMs ? this.circuit.probeAtMs - nowMs : 0;
  }

  /** Notes a cooldown, whoever began it. */
  notePause(forMs: number): void {
    const untilMs = performance.now() + forMs;
    if (untilMs <= this.pausedUntilMs) return;
    this.pausedUntilMs = untilMs;
    this.spreadMs = Math.random() * Math.min(forMs * SPREAD_SHARE, MAX_SPREAD_MS);
  }

  /** With the circuit open: true if this instance may send the probe now. */
  async claimProbe(): Promise<boolean> {
    const waitMs = await this.provider.breaker!.claimProbe(this.key);
    if (waitMs > 0) this.noteOpen(waitMs);
    return waitMs === 0;
  }

  /** Takes in what came of an attempt. It holds here at once, and for the fleet when the promise settles. */
  async hear(ticket: Ticket, { status, quota, cooldownMs }: Report): Promise<void> {
    const { ledger, settings } = this.provider;
    const mostMs = settings.maxWait + MAX_BELIEVED_MS;
    const believed = quota && { ...quota, resetMs: Math.min(quota.resetMs, mostMs) };
    const served = status !== 429 && status < 500;
    const spentMs = this.allowance.hear(ticket.mark, believed, served, performance.now());
    const pauseMs = Math.min(Math.max(cooldownMs, spentMs), mostMs);
    if (pauseMs > 0) this.notePause(pauseMs);
    // These fail only with the store, which the engine reports. The caller must still get its response.
    await Promise.allSettled([
      pauseMs > 0 && ledger.pause(this.key, pauseMs),
      this.tellBreaker(ticket, status),
    ]);
  }

  private noteOpen(forMs: number): void {
    const nowMs = performance.now();
    const pollMs = this.provider.breaker!.shared ? CIRCUIT_POLL_MS : forMs;
    this.circuit = { lookAtMs: nowMs + Math.min(forMs, pollMs), probeAtMs: nowMs + forMs };
  }

  private async tellBreaker({ isProbe }: Ticket, status: number): Promise<void> {
    const { breaker } = this.provider;
    if (!breaker || status === 503) return;
    if (status === 429) {
      this.countedRefusal = true;
      if (await breaker.refused(this.key, isProbe)) this.noteOpen(breaker.openForMs);
    } else if (isProbe || this.countedRefusal) {
      this.countedRefusal = false;
      await breaker.served(this.key, isProbe);
      if (isProbe) this.circuit = undefined;
    }
  }
}
