import { Lane } from './lane';
import type { Provider } from './standing';

/** Credentials with no call under way whose quota is remembered. Their budgets and cooldowns live in the store. */
const MAX_IDLE_LANES = 10_000;

/** The lanes by credential digest. Busy ones are bounded by the calls that hold them. */
export class Lanes {
  private readonly busy = new Map<string, { lane: Lane; calls: number }>();
  /** Oldest first. */
  private readonly idle = new Map<string, Lane>();

  constructor(private readonly provider: Provider) {}

  /** The credential's lane, which stays the same until `letGo` is called. */
  hold(credential: string): { lane: Lane; letGo: () => void } {
    const key = this.provider.ledger.keyOf(credential);
    const held = this.busy.get(key.id) ?? {
      lane: this.idle.get(key.id) ?? new Lane(this.provider, key),
      calls: 0,
    };
    this.idle.delete(key.id);
    this.busy.set(key.id, held);
    held.calls++;
    return { lane: held.lane, letGo: () => --held.calls === 0 && this.rest(key.id, held.lane) };
  }

  private rest(id: string, lane: Lane): void {
    this.busy.delete(id);
    this.idle.set(id, lane);
    if (this.idle.size <= MAX_IDLE_LANES) return;
    const [oldest] = this.idle.keys();
    this.idle.delete(oldest);
  }
}
