import { DAY_MS } from '../policy/duration';

const UNITS = [
  ['d', DAY_MS],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

function spellDuration(ms: number): string {
  const [unit, unitMs] = UNITS.find(([, size]) => ms % size === 0 && ms > 0) ?? ['ms', 1];
  return `${ms / unitMs}${unit}`;
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/**
 * Gives the written data one spelling, using what the schema made of it: `"100"` becomes `100`, and `1 minute`
 * becomes `'1m'`. The schema's own output will not do, as its durations have lost their units.
 */
export function respell(written: unknown, parsed: unknown): unknown {
  if (isRecord(written) && isRecord(parsed)) {
    return Object.fromEntries(
      Object.entries(written).map(([name, value]) => [name, respell(value, parsed[name])]),
    );
  }
  if (typeof written !== 'string') return written;
  if (typeof parsed === 'number') return /[a-z]/i.test(written) ? spellDuration(parsed) : parsed;
  return typeof parsed === 'string' ? parsed : written;
}
