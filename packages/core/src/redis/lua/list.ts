/** Lua's lists count from 1, and these are indexed that way. */
export type List<Item> = LuaTable<number, Item>;

export const keys = KEYS as unknown as List<string>;

/** Made at its full size, since growing a table rehashes it. No list has items below 1, so these are all nil. */
export function emptyList<Item>(size: number): List<Item> {
  return [...unpack(keys, 1 - size, 0)] as unknown as List<Item>;
}
