import { METHODS } from 'node:http';
import { unescape } from 'node:querystring';
import { show } from '../../policy/validate';

/** A parameter may have text around it, as in `:id.json`. A wildcard is last and takes the rest of the path. */
export type Segment =
  | { readonly type: 'literal'; readonly text: string }
  | { readonly type: 'parameter'; readonly prefix: string; readonly suffix: string }
  | { readonly type: 'wildcard'; readonly prefix: string };

export interface Pattern {
  /** Undefined for any method. */
  readonly method: string | undefined;
  readonly path: string;
  /** One list of segments for each way of taking or leaving the optional parts. */
  readonly forms: readonly (readonly Segment[])[];
}

const MAX_OPTIONAL_PARTS = 6;
const OPTIONAL_PART = /\{([^{}]*)\}|(\/:\w+)\?/;

function expand(path: string): string[] {
  const part = OPTIONAL_PART.exec(path);
  if (!part) return [path];
  const [before, rest] = [path.slice(0, part.index), path.slice(part.index + part[0].length)];
  return [before + (part[1] ?? part[2]) + rest, before + rest].flatMap(expand);
}

function segmentOf(text: string): Segment {
  const wildcard = /^([^:*]*)\*\w*$/.exec(text);
  if (wildcard) return { type: 'wildcard', prefix: wildcard[1] };
  const parameter = /^(.*?)(?<!\\):(?:.*:)?[a-z_]\w*(.*)$/i.exec(text);
  if (parameter) return { type: 'parameter', prefix: parameter[1], suffix: parameter[2] };
  return { type: 'literal', text: text.replaceAll('\\:', ':') };
}

/** Reads `'GET /users/:id'`, or a path alone, in the syntax of Express 4 or 5. Returns what is wrong, if anything. */
export function readPattern(text: string): Pattern | string {
  const [, word, path] = /^(?:([a-z*-]+)\s+)?(\/\S*|\*)$/i.exec(text.trim()) ?? [];
  if (path === undefined) return `expected a route such as 'GET /search' or '/users/:id', got ${show(text)}.`;
  const upper = word?.toUpperCase();
  const method = upper === 'ALL' || upper === '*' ? undefined : upper;
  if (method !== undefined && !METHODS.includes(method)) return `${show(word)} is not an HTTP method.`;
  if (path.split(/[{?]/).length > MAX_OPTIONAL_PARTS + 1) {
    return `${show(text)} has more than ${MAX_OPTIONAL_PARTS} optional parts.`;
  }
  if (/\/[^/]*\{[a-z_]\w*\}/i.test(path) && !/\{[/.:*]/.test(path)) {
    return `${show(text)}: write a parameter as :name, not {name}.`;
  }
  const spellings = expand(path);
  if (spellings.some((each) => /[?#(){}[\]]|\*(?!\w*$)|:[^/]*\*/.test(each))) {
    return `${show(text)} can hold only text, :parameters, {optional} parts and a last *; no query or regular expression.`;
  }
  return { method, path, forms: spellings.map((each) => each.split('/').filter(Boolean).map(segmentOf)) };
}

/** Decodes percent escapes, and leaves a malformed one as it is. */
export const decode = (text: string): string => (text.includes('%') ? unescape(text) : text);

/** Whether a parameter takes this segment of a path. */
export const takes = ({ prefix, suffix }: { prefix: string; suffix: string }, text: string): boolean =>
  text.length >= prefix.length + suffix.length && text.startsWith(prefix) && text.endsWith(suffix);

/**
 * The path that a router finds in a request's target, which may be an absolute URL. Express hands such a target,
 * or one with a fragment, to Node's URL parser, which reads a backslash as a slash; Fastify `keepsBackslashes`.
 */
export function pathOf(target: string, keepsBackslashes = false): string {
  const path = /^[^?#]*/.exec(target)![0];
  if (path.startsWith('/') && !target.includes('#')) return path;
  return (
    (keepsBackslashes ? path : path.replaceAll('\\', '/')).replace(/^[a-z][\w+.-]*:\/\/[^/]*/i, '') || '/'
  );
}
