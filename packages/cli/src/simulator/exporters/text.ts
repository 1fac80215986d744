// Every piece of a user's text reaches an exported file through `literal` or `identifier`.
import { WeirgateError } from '@weirgate/core';

export interface Setup {
  /** A whole file. */
  readonly text: string;
  /** Where `text` would not limit as the policy does. Empty when it is faithful. */
  readonly gaps: readonly string[];
}

/** Leaves room on the line for the name that the value follows. */
const MAX_INLINE_WIDTH = 84;

const unicodeEscape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;

/** One line of printable ASCII, so it is as safe in a line comment and on a terminal as it is in code. */
const quoted = (text: string) =>
  `'${text.replace(/['\\]/g, '\\$&').replace(/[^\x20-\x7e]/g, unicodeEscape)}'`;

function propertyName(name: string): string {
  // Written any other way, this name would set the object's prototype.
  if (name === '__proto__') return `[${quoted(name)}]`;
  return /^[a-z_$][\w$]*$/i.test(name) ? name : quoted(name);
}

/** JavaScript source for plain data, as it would stand on a line indented by `indent`. */
export function literal(value: unknown, indent = ''): string {
  if (typeof value === 'string') return quoted(value);
  if (typeof value === 'function')
    throw new WeirgateError('WEIRGATE_BAD_CONFIG', 'A function cannot be exported.');
  if (typeof value !== 'object' || value === null) return String(value);
  const inner = `${indent}  `;
  const isList = Array.isArray(value);
  const items = Object.entries(value)
    .filter(([, item]) => item !== undefined)
    .map(([name, item]) => (isList ? '' : `${propertyName(name)}: `) + literal(item, inner));
  const oneLine = isList ? `[${items.join(', ')}]` : `{ ${items.join(', ')} }`;
  if (indent.length + oneLine.length <= MAX_INLINE_WIDTH && !oneLine.includes('\n')) return oneLine;
  return `${oneLine[0]}\n${items.map((item) => `${inner}${item},\n`).join('')}${indent}${oneLine.at(-1)}`;
}

/** Letters, digits, `-` and `_` only, which mean nothing to nginx, a shell or Redis. Other names stay distinct. */
export const identifier = (...names: (string | undefined)[]): string =>
  names
    .filter((name) => name !== undefined)
    .map((name) => name.replace(/[^a-z\d-]/gi, (character) => `_${character.charCodeAt(0).toString(16)}_`))
    .join('__');

export const comments = (marker: string, lines: readonly string[]): string =>
  lines.map((line) => `${`${marker} ${line}`.trimEnd()}\n`).join('');
