import { closest, distance } from 'fastest-levenshtein';
import * as v from 'valibot';
import { WeirgateError } from '../support/errors';

/** Renders a value that a user gave, briefly, for an error message. */
export function show(value: unknown): string {
  // It may hold a password.
  if (typeof value === 'string' && /:\/\/.*@/.test(value)) return 'a URL';
  if (typeof value === 'string')
    return JSON.stringify(value.length > 60 ? `${value.slice(0, 60)}...` : value);
  if (typeof value === 'function') return 'a function';
  if (Array.isArray(value)) return 'a list';
  return typeof value === 'object' && value !== null ? 'an object' : String(value);
}

export type Path = readonly (string | number)[];

/** An invalid option. `path` leads to it from the options object, so that a file loader can find its line. */
export class ConfigError extends WeirgateError {
  constructor(
    readonly path: Path,
    readonly problem: string,
  ) {
    super('WEIRGATE_BAD_CONFIG', `${path.join('.') || 'options'}: ${problem}`);
  }
}

/** Says what could have been meant instead of an unknown name. */
export function suggest(name: string, known: readonly string[]): string {
  const nearest = known.length > 0 ? closest(name, known) : undefined;
  if (nearest === undefined) return 'None is defined.';
  if (distance(name.toLowerCase(), nearest.toLowerCase()) <= 2) return `Did you mean "${nearest}"?`;
  return `Use one of: ${known.slice(0, 40).join(', ')}.`;
}

/** A value that must be `what`, as in `'a list of CIDRs'`. */
export const expected =
  (what: string) =>
  (issue: v.BaseIssue<unknown>): string =>
    `expected ${what}, got ${show(issue.input)}.`;

/** An options object that refuses unknown names. `renamed` gives the fix for names that other limiters use. */
export function options<Entries extends v.ObjectEntries>(
  entries: Entries,
  renamed: Record<string, string> = {},
) {
  return v.strictObject(entries, (issue) => {
    if (issue.expected === 'Object') return expected('an object')(issue);
    if (issue.expected !== 'never') return 'this option is required.';
    const name = String(issue.input);
    return `unknown option. ${Object.hasOwn(renamed, name) ? renamed[name] : suggest(name, Object.keys(entries))}`;
  });
}

export const oneOf = <const Choices extends readonly string[]>(choices: Choices) =>
  v.picklist(choices, expected(`one of ${choices.map((choice) => `'${choice}'`).join(', ')}`));

export const callback = <Callback>() =>
  v.custom<Callback>((value) => typeof value === 'function', expected('a function'));

export const flag = v.boolean(expected('true or false'));

const DECIMAL = /^\s*\d+(?:_\d{3})*(?:\.\d+)?\s*$/;

/** A number or numeric string that passes `fits`. */
export function numeric(what: string, fits: (value: number) => boolean) {
  return v.pipe(
    v.union([v.number(), v.pipe(v.string(), v.regex(DECIMAL, expected(what)))], expected(what)),
    v.transform((value) => (typeof value === 'string' ? Number(value.replaceAll('_', '')) : value)),
    v.check(fits, expected(what)),
  );
}

export const wholeNumber = (min: number, max: number) =>
  numeric(
    `a whole number from ${min} to ${max}`,
    (value) => Number.isInteger(value) && value >= min && value <= max,
  );

/** The issue that got furthest into the value: inside a union, that is the branch the user meant. */
function deepest(issue: v.BaseIssue<unknown>): { path: (string | number)[]; message: string } {
  const path = (issue.path ?? []).map((item) => item.key as string | number);
  const inner = (issue.issues ?? []).map(deepest).sort((a, b) => b.path.length - a.path.length)[0];
  if (inner === undefined || inner.path.length === 0) return { path, message: issue.message };
  return { path: [...path, ...inner.path], message: inner.message };
}

/** Returns the parsed value, or throws a `ConfigError` for the first fault. `path` says where `value` sits. */
export function validate<Schema extends v.GenericSchema>(
  schema: Schema,
  value: unknown,
  path: Path = [],
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value);
  if (result.success) return result.output;
  // A misspelt name also leaves a required option missing; the misspelling is the cause.
  const fault = deepest(result.issues.find((issue) => issue.expected === 'never') ?? result.issues[0]);
  throw new ConfigError([...path, ...fault.path], fault.message);
}
