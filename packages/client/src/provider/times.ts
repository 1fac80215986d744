// The ways in which a provider says how long to wait.
import type { ReadHeader } from './answer';

/** A longer wait is junk. */
const MAX_WAIT_MS = 366 * 86_400_000;
/** No delay is this long, and no present time this early. */
const FIRST_EPOCH_SECOND = 1e9;
const FIRST_EPOCH_MS = 1e12;
/** `Date` is cut to a second, and a server may reuse it for a second more. */
const DATE_PRECISION_MS = 2000;

const NUMBER = /^\d+(\.\d+)?$/;
const HTTP_DATE = /^[a-z]{3,9},? .*\d\d:\d\d:\d\d/i;
const ISO_DATE = /^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$/;

export const plausibleMs = (ms: number): number | undefined =>
  ms <= MAX_WAIT_MS ? Math.max(0, Math.ceil(ms)) : undefined;

/** NaN for junk, of which `Date.parse` alone accepts much. */
function dateMs(text: string): number {
  if (ISO_DATE.test(text)) return Date.parse(text);
  if (!HTTP_DATE.test(text)) return NaN;
  // HTTP's oldest date form names no zone, and means GMT.
  return Date.parse(/ \d{4}$/.test(text) ? `${text} GMT` : text);
}

/** Our clock is the finer, but where the provider's disagrees, its dates are read by its own. */
function providerNowMs(header: ReadHeader, nowMs: number): number {
  const sentMs = dateMs(header('date') ?? '');
  return nowMs < sentMs || nowMs >= sentMs + DATE_PRECISION_MS ? sentMs : nowMs;
}

/** The wait in a header that holds seconds, an epoch time in seconds or milliseconds, or a date. */
export function readWaitMs(header: ReadHeader, name: string, nowMs: number): number | undefined {
  const text = header(name);
  if (text === undefined) return undefined;
  if (!NUMBER.test(text)) return plausibleMs(dateMs(text) - providerNowMs(header, nowMs));
  const value = Number(text);
  if (value < FIRST_EPOCH_SECOND) return plausibleMs(value * 1000);
  return plausibleMs((value < FIRST_EPOCH_MS ? value * 1000 : value) - providerNowMs(header, nowMs));
}
