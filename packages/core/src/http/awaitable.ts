export type Awaitable<Value> = Value | PromiseLike<Value>;

/** A result that is a promise only if something had to be waited for. */
export type Soon<Value> = Value | Promise<Value>;

/** What an app's callback returned, which may be another library's promise. */
export const soon = <Value>(value: Awaitable<Value>): Soon<Value> =>
  typeof (value as PromiseLike<Value> | undefined)?.then === 'function'
    ? Promise.resolve(value)
    : (value as Value);

/** Passes `value` to `next`: at once if it is at hand, so that synchronous callbacks cost no promise. */
export function after<Value, Result>(value: Soon<Value>, next: (value: Value) => Soon<Result>): Soon<Result> {
  return value instanceof Promise ? value.then(next) : next(value);
}

/** What a callback threw, fit for a framework's `next`, which reads a falsy error or `'route'` as leave to go on. */
export const asError = (thrown: unknown): Error =>
  typeof thrown === 'object' && thrown !== null ? (thrown as Error) : new Error(String(thrown));

/** The first answer that is not undefined. Each item is asked only after the one before it has answered. */
export function firstOf<Item, Answer>(
  items: readonly Item[],
  ask: (item: Item) => Soon<Answer | undefined>,
  from = 0,
): Soon<Answer | undefined> {
  for (let index = from; index < items.length; index++) {
    const answer = ask(items[index]);
    if (answer instanceof Promise) return answer.then((found) => found ?? firstOf(items, ask, index + 1));
    if (answer !== undefined) return answer;
  }
  return undefined;
}
