/** How a header lists the hops before the socket's peer. */
export interface HeaderFormat {
  /** Where the element that ends at `end` starts. Reading from the right, a client's text can't alter a proxy's. */
  startOf(header: string, end: number): number;
  /** The element's address, as text. */
  nodeOf(element: string): string;
}

const asWritten = (element: string): string => element;

const addressList: HeaderFormat = {
  startOf(header, end) {
    let start = end;
    while (start > 0 && header[start - 1] !== ',') start--;
    return start;
  },
  nodeOf: asWritten,
};

const singleAddress: HeaderFormat = { startOf: () => 0, nodeOf: asWritten };

const PAIR = /\s*([^=;]*)=("(?:[^"\\]|\\.)*"|[^;]*)\s*;*/gy;

/** RFC 7239, where a quoted value may hold commas and semicolons. */
const forwarded: HeaderFormat = {
  startOf(header, end) {
    let quoted = false;
    for (let index = end - 1; index >= 0; index--) {
      if (header[index] === ',' && !quoted) return index + 1;
      // Going backwards, a quoted string opens at the first quote that no backslash precedes.
      if (header[index] === '"' && !(quoted && header[index - 1] === '\\')) quoted = !quoted;
    }
    return 0;
  },
  nodeOf(element) {
    const nodes = [...element.matchAll(PAIR)].filter(([, name]) => name.toLowerCase() === 'for');
    return nodes.length === 1 ? nodes[0][2].trim().replace(/^"(.*)"$/, '$1') : '';
  },
};

export const X_FORWARDED_FOR = 'x-forwarded-for';

/** Headers whose presence shows that a proxy is in front. */
export const FORWARDING_HEADERS = [
  X_FORWARDED_FOR,
  'forwarded',
  'x-real-ip',
  'cf-connecting-ip',
  'true-client-ip',
];

/** `name` is in lower case. */
export const formatOf = (name: string): HeaderFormat =>
  name === X_FORWARDED_FOR ? addressList : name === 'forwarded' ? forwarded : singleAddress;
