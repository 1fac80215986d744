interface Link<Item> {
  readonly item: Item;
  previous: Link<Item> | undefined;
  next: Link<Item> | undefined;
}

/** Items by their `order`. Joining at the back or near the front, and leaving from anywhere, are quick. */
export class Queue<Item extends { readonly order: number }> {
  private readonly links = new Map<Item, Link<Item>>();
  private head: Link<Item> | undefined;
  private tail: Link<Item> | undefined;

  get first(): Item | undefined {
    return this.head?.item;
  }

  add(item: Item): void {
    let next = this.tail && this.tail.item.order > item.order ? this.head : undefined;
    while (next && next.item.order < item.order) next = next.next;
    const link: Link<Item> = { item, previous: next ? next.previous : this.tail, next };
    this.join(link.previous, link);
    this.join(link, next);
    this.links.set(item, link);
  }

  remove(item: Item): void {
    const link = this.links.get(item);
    if (link) this.join(link.previous, link.next);
    this.links.delete(item);
  }

  private join(previous: Link<Item> | undefined, next: Link<Item> | undefined): void {
    if (previous) previous.next = next;
    else this.head = next;
    if (next) next.previous = previous;
    else this.tail = previous;
  }
}
