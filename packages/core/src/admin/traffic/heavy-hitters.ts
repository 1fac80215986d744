import type { Identity, IdentityKind } from '../../identity/types';
import { detach } from '../../support/detach';

/** One client under one policy. `count` is never more than the truth, so nobody is listed for another's traffic. */
export interface Hitter {
  readonly policy: string;
  readonly kind: IdentityKind;
  readonly id: string;
  count: number;
  /** Epoch milliseconds. */
  lastAtMs: number;
}

/** Counts are exact until this many clients have been seen. */
export const MAX_TRACKED = 2000;

/** Policy names and kinds hold no line break, so no id can be spelled to collide with another. */
const keyOf = (policy: string, kind: string, id: string): string => `${policy}\n${kind}\n${id}`;

/**
 * The most frequent clients of a stream, in bounded memory (Misra and Gries, pruned in batches). A client with
 * more than one in `MAX_TRACKED / 2` of the stream is always kept, and is short by no more than that share.
 */
export class HeavyHitters {
  private readonly tracked = new Map<string, Hitter & { weight: number }>();

  add(policy: string, { kind, id }: Identity, nowMs: number): void {
    const key = keyOf(policy, kind, id);
    const hitter = this.tracked.get(key);
    if (hitter) {
      hitter.count++;
      hitter.weight++;
      hitter.lastAtMs = nowMs;
      return;
    }
    if (this.tracked.size >= MAX_TRACKED) this.prune();
    this.tracked.set(detach(key), { policy, kind, id: detach(id), count: 1, lastAtMs: nowMs, weight: 1 });
  }

  hitters(): Iterable<Hitter> {
    return this.tracked.values();
  }

  /** Takes the median weight from everyone, which frees at least half of the table. */
  private prune(): void {
    const median = Float64Array.from(this.tracked.values(), ({ weight }) => weight).sort()[MAX_TRACKED / 2];
    for (const [key, hitter] of this.tracked) {
      hitter.weight -= median;
      if (hitter.weight <= 0) this.tracked.delete(key);
    }
  }
}

/** Places go to each policy in turn, so that a flood under one cannot hide the clients of another. */
function choose(ranked: readonly Hitter[], most: number): Hitter[] {
  const taken = new Map<string, number>();
  const turns = ranked.map((hitter, rank) => {
    const turn = taken.get(hitter.policy) ?? 0;
    taken.set(hitter.policy, turn + 1);
    return { turn, rank };
  });
  const chosen = turns.sort((a, b) => a.turn - b.turn).slice(0, most);
  return chosen.sort((a, b) => a.rank - b.rank).map(({ rank }) => ranked[rank]);
}

/** Adds up each client's counts and returns the top of each policy, `most` in all, largest first. */
export function topOf(lists: Iterable<Iterable<Hitter>>, most: number): Hitter[] {
  const merged = new Map<string, Hitter>();
  for (const list of lists) {
    for (const { policy, kind, id, count, lastAtMs } of list) {
      const key = keyOf(policy, kind, id);
      const known = merged.get(key);
      merged.set(key, {
        policy,
        kind,
        id,
        count: count + (known?.count ?? 0),
        lastAtMs: Math.max(lastAtMs, known?.lastAtMs ?? 0),
      });
    }
  }
  const ranked = [...merged.values()].sort((a, b) => b.count - a.count || b.lastAtMs - a.lastAtMs);
  return choose(ranked, most);
}
