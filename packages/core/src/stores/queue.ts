/** Calls that may wait for one connection. Past it, a call is decided as if the store were down. */
export const MAX_QUEUED_CALLS = 250_000;

/** First in, first out, in constant time. `Array.shift` copies once an array is large. */
export class Queue<Item> {
  private incoming: Item[] = [];
  private outgoing: Item[] = [];

  get length(): number {
    return this.incoming.length + this.outgoing.length;
  }

  push(item: Item): void {
    this.incoming.push(item);
  }

  shift(): Item | undefined {
    if (this.outgoing.length === 0) [this.outgoing, this.incoming] = [this.incoming.reverse(), this.outgoing];
    return this.outgoing.pop();
  }

  drain(): Item[] {
    return [...this.outgoing.splice(0).reverse(), ...this.incoming.splice(0)];
  }
}
