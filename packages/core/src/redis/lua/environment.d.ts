// What a Redis script is given. This folder is compiled to Lua by `scripts/compile-lua.cjs` and never runs in Node.
/** @noSelfInFile */

type Argument = string | number;

declare const KEYS: string[];
declare const ARGV: string[];

/** @noSelf */
declare const redis: {
  call: <Reply>(this: void, ...command: Argument[]) => Reply;
  pcall: <Reply>(this: void, ...command: Argument[]) => Reply & { err?: string };
};
declare const cjson: { decode: <Value>(this: void, json: string) => Value };
declare const struct: {
  pack: (this: void, format: string, ...values: number[]) => string;
  unpack: (this: void, format: string, data: string, position: number) => LuaMultiReturn<number[]>;
};
declare const string: {
  byte: (this: void, text: string, from: number, to: number) => LuaMultiReturn<number[]>;
  sub: (this: void, text: string, from: number, to: number) => string;
  format: (this: void, format: string, ...values: number[]) => string;
  match: (this: void, text: string, pattern: string) => string | undefined;
};
declare function tonumber(text: string | undefined): number | undefined;
declare function type(value: unknown): string;
declare function unpack<Item>(list: LuaTable<number, Item>, from: number, to: number): LuaMultiReturn<Item[]>;
