const MONTHS = ['jan', 'feb', 'mar', 'apr', 'may', 'jun', 'jul', 'aug', 'sep', 'oct', 'nov', 'dec'];

const CLOCK = String.raw`(\d\d):(\d\d):(\d\d)([.,]\d+)? ?(?:Z|UTC|GMT|([+-])(\d\d):?(\d\d)?(?: [A-Z]{3,5})?)?$`;
/** `10/Oct/2026:13:55:36 -0700`, and HTTP's `Sat, 10 Oct 2026 13:55:36 GMT`. */
const DAY_FIRST = new RegExp(String.raw`^(?:\w{3}, )?(\d\d?)[/ -]([a-z]{3})[/ -](\d{4})[: ]${CLOCK}`, 'i');
/** ISO 8601, also with a space for the `T` or slashes for the dashes. */
const YEAR_FIRST = new RegExp(String.raw`^(\d{4})[/-](\d\d)[/-](\d\d)[T ]${CLOCK}`, 'i');
/** The one form that `Date.parse` reads alike everywhere, and quickly. */
const ISO_WITH_ZONE = /^2\d{3}-\d\d-\d\dT\d\d:[\d:.]+(?:Z|[+-]\d\d:\d\d)$/;
const EPOCH = /^\d+(?:\.\d+)?$/;

/** Seconds, milliseconds, microseconds or nanoseconds: from 1973 to 5138 their ranges don't overlap. */
function fromEpoch(value: number): number | undefined {
  if (!(value >= 1e8 && value < 1e20)) return undefined;
  return Math.round(value < 1e11 ? value * 1000 : value < 1e14 ? value : value / (value < 1e17 ? 1e3 : 1e6));
}

function fromParts(year: number, month: number, day: number, match: RegExpExecArray): number | undefined {
  const [hour, minute, second] = [+match[4], +match[5], +match[6]];
  if (year < 1970 || month < 0 || month > 11 || day < 1 || hour > 23 || minute > 59 || second > 60)
    return undefined;
  if (day > 28 && Date.UTC(year, month, day) >= Date.UTC(year, month + 1)) return undefined;
  const ms = match[7] === undefined ? 0 : +match[7].slice(1, 4).padEnd(3, '0');
  const offsetMinutes = match[8] === undefined ? 0 : +match[9] * 60 + +(match[10] ?? 0);
  return Date.UTC(
    year,
    month,
    day,
    hour,
    minute + (match[8] === '-' ? offsetMinutes : -offsetMinutes),
    second,
    ms,
  );
}

function fromText(text: string): number | undefined {
  if (ISO_WITH_ZONE.test(text)) return Date.parse(text) || undefined;
  let match = DAY_FIRST.exec(text);
  if (match) return fromParts(+match[3], MONTHS.indexOf(match[2].toLowerCase()), +match[1], match);
  match = YEAR_FIRST.exec(text);
  if (match) return fromParts(+match[1], +match[2] - 1, +match[3], match);
  return EPOCH.test(text) ? fromEpoch(+text) : undefined;
}

/** Milliseconds, where they stand in an ISO time. */
const FRACTION = /:\d\d\.\d{3,9}(?=[Z +-]|$)/y;
/** What stood before and after the latest fraction, and the time without it. */
let second = { before: '', after: '', ms: undefined as number | undefined };

/** As `fromText`, but a time that differs from the one before only in its fraction is not read again. */
function fromNextText(text: string): number | undefined {
  FRACTION.lastIndex = 16;
  if (!FRACTION.test(text)) return fromText(text);
  const [before, after] = [text.slice(0, 19), text.slice(FRACTION.lastIndex)];
  if (before !== second.before || after !== second.after)
    second = { before, after, ms: fromText(before + after) };
  return second.ms === undefined ? undefined : second.ms + +text.slice(20, 23);
}

let lastText = '';
let lastMs: number | undefined;

/**
 * Milliseconds since 1970. A time without a zone is UTC, so a report is the same on any machine. `Date.parse`
 * would use the machine's zone, and guess at `01/02/2026`.
 */
export function parseTime(value: unknown): number | undefined {
  if (typeof value === 'number') return fromEpoch(value);
  if (typeof value !== 'string') return undefined;
  // Neighbouring lines mostly share their second.
  if (value !== lastText) lastMs = fromNextText((lastText = value));
  return lastMs;
}
