/** One provider's slots for calls in flight. Those who find none are served in the order that they asked. */
export class Bulkhead {
  private readonly waiters = new Set<() => void>();

  constructor(private free: number) {}

  /** Takes a slot, or returns false and later hands one to `grant`, once however often it asked. */
  take(grant: () => void): boolean {
    if (this.free > 0) {
      this.free--;
      return true;
    }
    this.waiters.add(grant);
    return false;
  }

  release(): void {
    const [grant] = this.waiters;
    if (!grant) {
      this.free++;
      return;
    }
    this.waiters.delete(grant);
    grant();
  }

  /** Withdraws a request for a slot. */
  forget(grant: () => void): void {
    this.waiters.delete(grant);
  }
}
