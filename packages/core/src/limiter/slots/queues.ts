// First come, first served waiting for concurrency slots. Only the first in each line asks the store.
import { ALLOWED, NO_ROOM } from '../../algorithms/model';
import { CONSUME, PEEK } from '../../algorithms/operations';
import { answer, clientName, refuses, UNKNOWN_WAIT_MS, type Claim } from '../../stores/claim';
import { MAX_TIMER_MS } from '../../support/timers';

/** Past either bound a request is refused at once. */
export const MAX_WAITERS_PER_KEY = 1000;
const MAX_WAITERS = 100_000;
/** A release on this instance wakes the line at once; one elsewhere, or a lapsed lease, is found by asking. */
const POLL_MS = 25;

interface Waiter {
  woken: boolean;
  wake: (() => void) | undefined;
}

const lineName = (claim: Claim) =>
  `${claim.budget.policy.name}\n${claim.budget.variant}\n${clientName(claim)}`;
const mayQueue = (claim: Claim) => claim.budget.policy.queueMs > 0 && claim.cost > 0 && !claim.rule.shadow;

/** The claim to wait for, if waiting for slots could turn this refusal round. */
function blockerOf(claims: readonly Claim[]): Claim | undefined {
  const refusing = claims.filter(refuses);
  return refusing.every((claim) => claim.verdict === NO_ROOM && mayQueue(claim)) ? refusing[0] : undefined;
}

function wakeFirst(line: Set<Waiter> | undefined): void {
  const first = line?.values().next().value;
  if (!first) return;
  first.woken = true;
  first.wake?.();
}

function pause(waiter: Waiter, ms: number, signal: AbortSignal | undefined): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer);
      signal?.removeEventListener('abort', wake);
      waiter.wake = undefined;
      resolve();
    };
    const timer = setTimeout(wake, Math.min(ms, MAX_TIMER_MS));
    signal?.addEventListener('abort', wake);
    waiter.wake = wake;
  });
}

export class SlotQueues {
  private readonly lines = new Map<string, Set<Waiter>>();
  private waiting = 0;
  private closed = false;

  constructor(private readonly attempt: (operation: number, claims: readonly Claim[]) => unknown) {}

  /** Leaves the claims charged, or with the refusal that stood when the wait ended. */
  async acquire(claims: readonly Claim[], signal: AbortSignal | undefined): Promise<void> {
    const startedAtMs = performance.now();
    const behind = claims.find((claim) => mayQueue(claim) && this.lines.has(lineName(claim)));
    await this.attempt(behind ? PEEK : CONSUME, claims);
    if (behind?.verdict === ALLOWED) answer(behind, NO_ROOM, 0, UNKNOWN_WAIT_MS);
    for (let blocker = blockerOf(claims); blocker; blocker = blockerOf(claims)) {
      if (!(await this.waitInLine(blocker, claims, startedAtMs + blocker.budget.policy.queueMs, signal)))
        return;
    }
  }

  released(claim: Claim): void {
    if (this.lines.size > 0) wakeFirst(this.lines.get(lineName(claim)));
  }

  close(): void {
    this.closed = true;
    for (const line of this.lines.values()) wakeFirst(line);
  }

  /** True once `blocker` no longer stands in the way; false if the wait is given up. */
  private async waitInLine(
    blocker: Claim,
    claims: readonly Claim[],
    deadlineMs: number,
    signal?: AbortSignal,
  ) {
    const name = lineName(blocker);
    const line = this.lines.get(name) ?? new Set<Waiter>();
    if (line.size >= MAX_WAITERS_PER_KEY || this.waiting >= MAX_WAITERS) return false;
    const waiter: Waiter = { woken: false, wake: undefined };
    const isFirst = () => line.values().next().value === waiter;
    const givenUp = () => this.closed || signal?.aborted === true || performance.now() >= deadlineMs;
    this.lines.set(name, line.add(waiter));
    this.waiting++;
    try {
      while (!givenUp()) {
        if (!waiter.woken)
          await pause(
            waiter,
            Math.min(isFirst() ? POLL_MS : Infinity, deadlineMs - performance.now()),
            signal,
          );
        waiter.woken = false;
        if (givenUp() || !isFirst()) continue;
        await this.attempt(CONSUME, claims);
        if (blockerOf(claims) !== blocker) return true;
      }
      return false;
    } finally {
      const wasFirst = isFirst();
      line.delete(waiter);
      this.waiting--;
      if (line.size === 0) this.lines.delete(name);
      else if (wasFirst) wakeFirst(line);
    }
  }
}
