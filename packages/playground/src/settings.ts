import { PATTERN_NAMES, PATTERNS, TARGET_NAMES, VARIANT_NAMES } from '@weirgate/cli/simulator';
import type { PatternName, TargetName, VariantName } from '@weirgate/cli/simulator';

export interface Range {
  readonly min: number;
  readonly max: number;
  readonly step: number;
}

/** Times are in seconds, and `rate` is requests a second. The bounds keep every run instant. */
export const RANGES = {
  limit: { min: 1, max: 300, step: 1 },
  window: { min: 1, max: 30, step: 1 },
  capacity: { min: 1, max: 300, step: 1 },
  maxWait: { min: 0.5, max: 30, step: 0.5 },
  lockout: { min: 1, max: 30, step: 1 },
  rate: { min: 0.5, max: 100, step: 0.5 },
  seed: { min: 0, max: 999_999, step: 1 },
} as const satisfies Record<string, Range>;

export type NumberName = keyof typeof RANGES;

/** Everything on screen follows from these, and they are all that a link carries. */
export interface Settings extends Readonly<Record<NumberName, number>> {
  readonly algorithm: VariantName;
  readonly pattern: PatternName;
  readonly target: TargetName;
}

export type Change = (changes: Partial<Settings>) => void;

export const DEFAULTS: Settings = {
  algorithm: 'token-bucket',
  pattern: 'steady',
  limit: 60,
  window: 10,
  capacity: 60,
  maxWait: 5,
  lockout: 5,
  rate: 12,
  seed: 1,
  target: 'express',
};

const fit = (value: number, { min, max, step }: Range) =>
  Math.min(max, Math.max(min, Math.round(value / step) * step));

/** The rate that shows the pattern best against these numbers. */
const usualRate = ({ pattern, limit, window }: Settings) =>
  fit((PATTERNS[pattern].usualLoad * limit) / window, RANGES.rate);

/** A new pattern brings its own usual rate, unless the rate was set to something else. */
export function withPattern(settings: Settings, pattern: PatternName): Settings {
  const next = { ...settings, pattern };
  return settings.rate === usualRate(settings) ? { ...next, rate: usualRate(next) } : next;
}

/** Reads any text: what is missing or meaningless takes its default, and numbers are brought into range. */
export function fromFragment(fragment: string): Settings {
  const given = new URLSearchParams(fragment.replace(/^#/, ''));
  const choice = <Name extends 'algorithm' | 'pattern' | 'target'>(
    name: Name,
    known: readonly Settings[Name][],
  ) => known.find((candidate) => candidate === given.get(name)) ?? DEFAULTS[name];
  const numbers = Object.entries(RANGES).flatMap(([name, range]) => {
    const value = Number(given.get(name)?.trim() || NaN);
    return Number.isFinite(value) ? [[name, fit(value, range)] as const] : [];
  });
  const settings = {
    ...DEFAULTS,
    ...Object.fromEntries(numbers),
    algorithm: choice('algorithm', VARIANT_NAMES),
    pattern: choice('pattern', PATTERN_NAMES),
    target: choice('target', TARGET_NAMES),
  };
  return numbers.some(([name]) => name === 'rate') ? settings : { ...settings, rate: usualRate(settings) };
}

/** Spells out every setting, so that a link outlives a change of defaults. */
export const toFragment = (settings: Settings): string =>
  `#${new URLSearchParams(Object.entries(settings).map(([name, value]) => [name, String(value)])).toString()}`;
