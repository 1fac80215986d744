import { ConfigError, type Policy } from '@weirgate/core';
import { show, suggest } from '@weirgate/core/internal';
import type { InlineRateLimit, RateLimitOptions } from '../options.js';

/** A decorator's arguments as they were given. They are checked at start-up, when their place can be named. */
export interface Declaration {
  readonly kind: 'limit' | 'skip';
  readonly subject: unknown;
  readonly options?: unknown;
}

/** One `@RateLimit`, checked. With neither names nor an inline policy, it only sets a price or a priority. */
export interface Limit extends RateLimitOptions {
  readonly declaration: Declaration;
  readonly names: readonly string[];
  readonly inline?: { readonly name: string | undefined; readonly policy: Policy };
}

/** What the decorators on one class or one method say. */
export interface Level {
  readonly place: string;
  readonly limits: readonly Limit[];
  readonly skipsAll: boolean;
  readonly skipped: readonly string[];
}

const DECLARATIONS = 'weirgate:declarations';
const USE_OPTIONS = ['cost', 'priority', 'replaceDefaults'];

/** From top to bottom, a class's own before those of its base. */
export const declarationsOn = (holder: object): readonly Declaration[] =>
  (Reflect.getMetadata(DECLARATIONS, holder) as Declaration[] | undefined) ?? [];

export function addDeclaration(holder: object, declaration: Declaration): void {
  Reflect.defineMetadata(DECLARATIONS, [declaration, ...declarationsOn(holder)], holder);
}

function readNames(value: unknown, place: string): string[] {
  const names: unknown[] = [value].flat();
  if (names.every((name) => typeof name === 'string')) return [...new Set(names)];
  throw new ConfigError([place], `expected a policy's name or a list of names, got ${show(value)}.`);
}

const isObject = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

function readLimit(declaration: Declaration, place: string): Limit {
  const { subject, options = {} } = declaration;
  if (isObject(subject)) {
    if (declaration.options !== undefined)
      throw new ConfigError([place], 'put all the options in one object.');
    const { cost, priority, replaceDefaults, name, ...policy } = subject as InlineRateLimit;
    const hasBudget = name !== undefined || Object.keys(policy).length > 0;
    return {
      declaration,
      names: [],
      cost,
      priority,
      replaceDefaults,
      inline: hasBudget ? { name, policy } : undefined,
    };
  }
  if (!isObject(options))
    throw new ConfigError([place], `expected options such as { cost: 5 }, got ${show(options)}.`);
  const unknown = Object.keys(options).find((option) => !USE_OPTIONS.includes(option));
  if (unknown) throw new ConfigError([place, unknown], `unknown option. ${suggest(unknown, USE_OPTIONS)}`);
  return { ...options, declaration, names: readNames(subject, place) };
}

/** `owner` names the class or method in errors. */
export function readLevel(holder: object, owner: string): Level {
  const place = `@RateLimit on ${owner}`;
  const declarations = declarationsOn(holder);
  const skips = declarations.filter(({ kind }) => kind === 'skip');
  const limits = declarations
    .filter(({ kind }) => kind === 'limit')
    .map((declaration) => readLimit(declaration, place));
  for (const { names, inline, cost, priority, replaceDefaults } of limits) {
    if (replaceDefaults !== undefined && typeof replaceDefaults !== 'boolean') {
      throw new ConfigError(
        [place, 'replaceDefaults'],
        `expected true or false, got ${show(replaceDefaults)}.`,
      );
    }
    if (names.length === 0 && (inline ?? cost ?? priority ?? replaceDefaults) === undefined) {
      throw new ConfigError([place], `it is empty. Give a policy's name, or { limit, window }.`);
    }
  }
  return {
    place,
    limits,
    skipsAll: skips.some(({ subject }) => subject === undefined),
    skipped: skips.flatMap(({ subject = [] }) => readNames(subject, `@SkipRateLimit on ${owner}`)),
  };
}
