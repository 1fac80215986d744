/** Control characters, and the invisible ones that reorder or hide text. */
const UNSAFE = /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu;

const spellOut = (character: string) => {
  const hex = character.codePointAt(0)!.toString(16);
  return hex.length <= 2 ? `\\x${hex.padStart(2, '0')}` : `\\u{${hex}}`;
};

/** Someone else's text as one line that a terminal only displays, cut to `maxLength`. */
export function safeText(text: string, maxLength = Infinity): string {
  return (text.length > maxLength ? `${text.slice(0, maxLength)}...` : text).replace(UNSAFE, spellOut);
}

/** As `safeText`, but line breaks stay. */
export const safeLines = (text: string): string =>
  text
    .split(/\r?\n/)
    .map((line) => safeText(line))
    .join('\n');

/** Made on first use: that takes longer than loading the engine. */
let numbers: Intl.NumberFormat | undefined;

export const formatNumber = (value: number): string =>
  (numbers ??= new Intl.NumberFormat('en-US', { maximumFractionDigits: 2 })).format(value);

/** As in `1 line` and `2,000 lines`. */
export const plural = (count: number, one: string, many = `${one}s`): string =>
  `${formatNumber(count)} ${count === 1 ? one : many}`;

/** A part that is neither none nor all never reads as 0% or 100%. */
export function formatShare(part: number, whole: number): string {
  const percent = whole === 0 ? 0 : (100 * part) / whole;
  if (percent > 0 && percent < 0.1) return '<0.1%';
  return percent > 99.9 && percent < 100 ? '>99.9%' : `${Number(percent.toFixed(1))}%`;
}

const UNITS = [
  ['d', 86_400_000],
  ['h', 3_600_000],
  ['m', 60_000],
  ['s', 1000],
] as const;

/** In the largest unit that is exact, as a policy would spell it. */
export function formatDuration(ms: number): string {
  const [unit, unitMs] = UNITS.find(([, size]) => ms >= size && ms % size === 0) ?? ['ms', 1];
  return `${ms / unitMs}${unit}`;
}
