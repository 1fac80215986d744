import type { Problem } from './types';

const CAUSES: readonly (readonly [RegExp, string])[] = [
  [/^\ufffd{0,2}\0?(?:[^\0]\0){8}/, 'it is UTF-16. Save it as UTF-8'],
  [
    /^(?:BZh\d|PK\p{Cc}|\ufffd7zXZ|\(\ufffd\/\ufffd)/u,
    'it is packed, but not with gzip. Unpack it and pipe it in',
  ],
  [/\0|\ufffd.*\ufffd/, 'it is not text'],
  [/^\d{4}\/\d\d\/\d\d \S+ \[\w+\]|^\[\w{3} \w{3} \d/, 'it is an error log, not an access log'],
  [
    /^#(?:Software|Version|Fields)/,
    'it is in the W3C format of IIS and CloudFront. Convert it to JSON lines',
  ],
  [/^\[\s*(?:\{|$)|^\{$/, 'it is one JSON document, not an object a line. Convert it with jq -c'],
  [/^(?:policies|\$schema):/, 'it is a config. Pass that with --config'],
];

/** Why a file has no readable line, going by its first. */
export const likelyCause = (firstLine: string, problem: Problem): string =>
  CAUSES.find(([pattern]) => pattern.test(firstLine))?.[1] ?? problem;
