import * as v from 'valibot';
import { show } from './validate';

export const DAY_MS = 86_400_000;
export const MAX_DURATION_MS = 3660 * DAY_MS;

const UNITS: readonly (readonly [RegExp, number])[] = [
  [/^(ms|msecs?|milliseconds?)$/, 1],
  [/^(s|secs?|seconds?)$/, 1000],
  [/^(m|mins?|minutes?)$/, 60_000],
  [/^(h|hrs?|hours?)$/, 3_600_000],
  [/^(d|days?)$/, DAY_MS],
  [/^(w|weeks?)$/, 7 * DAY_MS],
  [/^(y|years?)$/, 365 * DAY_MS],
];

/** Milliseconds, or what is wrong with the text. */
function readDuration(text: string | number): number | string {
  const [, amount, unit] = /^(\d+(?:\.\d+)?)\s*([a-z]*)$/i.exec(String(text).trim()) ?? [];
  if (unit === '')
    return `${show(text)} has no unit, so it is ambiguous. Write '${amount}s' or '${amount}ms'.`;
  if (unit === 'M' || /^mo/i.test(unit ?? '')) {
    return `${show(text)} is ambiguous. Write '${amount}m' for minutes, or '30d' or 'calendar-month' for a month.`;
  }
  const unitMs = UNITS.find(([names]) => names.test(unit?.toLowerCase() ?? ''))?.[1];
  if (unitMs === undefined)
    return `expected a duration such as '500ms', '10s', '15m', '1h' or '30d', got ${show(text)}.`;
  const ms = Number(amount) * unitMs;
  if (Math.abs(ms - Math.round(ms)) > 1e-3) return `${show(text)} is not a whole number of milliseconds.`;
  return ms > MAX_DURATION_MS ? `${show(text)} is longer than the most allowed, 10 years.` : Math.round(ms);
}

/** A duration of at least `minMs`, parsed to milliseconds, or one of the given words, left as it is. */
export function duration<const Word extends string = never>(minMs = 1, words: readonly Word[] = []) {
  return v.pipe(
    v.union(
      [v.string(), v.number()],
      (issue) => `expected a duration such as '10s', got ${show(issue.input)}.`,
    ),
    v.rawTransform(({ dataset: { value }, addIssue, NEVER }): number | Word => {
      const word = words.find((candidate) => candidate === String(value).trim().toLowerCase());
      if (word !== undefined) return word;
      const ms = readDuration(value);
      if (typeof ms === 'number' && ms >= minMs) return ms;
      addIssue({
        message: typeof ms === 'string' ? ms : `expected at least ${minMs}ms, got ${show(value)}.`,
      });
      return NEVER;
    }),
  );
}
