export type Awaitable<Value> = Value | PromiseLike<Value>;

/** A result that is a promise only if something had to be waited for. */
export type Soon<Value> = Value | Promise<Value>;

const isThenable = <Value>(value: Awaitable<Value>): value is PromiseLike<Value> =>
  typeof (value as PromiseLike<Value> | undefined)?.then === 'function';

/** Passes `value` to `next`: at once if it is at hand, so that synchronous callbacks cost no promise. */
export function after<Value, Result>(
  value: Awaitable<Value>,
  next: (value: Value) => Soon<Result>,
): Soon<Result> {
  return isThenable(value) ? Promise.resolve(value).then(next) : next(value);
}

/** The first answer that is not undefined. Each item is asked only after the one before it has answered. */
export function firstOf<Item, Answer>(
  items: readonly Item[],
  ask: (item: Item) => Awaitable<Answer | undefined>,
  from = 0,
): Soon<Answer | undefined> {
  for (let index = from; index < items.length; index++) {
    const answer = ask(items[index]);
    if (isThenable(answer)) return after(answer, (found) => found ?? firstOf(items, ask, index + 1));
    if (answer !== undefined) return answer;
  }
  return undefined;
}
