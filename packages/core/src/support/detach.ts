/** V8 copies a shorter part of a string anyway. */
const SHORTEST_VIEW = 13;

/**
 * A copy of `text` to keep. V8 makes a part of a string a view of the whole, so an id cut from a cookie, a body or a
 * log would keep all of that alive. A join writes one flat string, and leaves lone surrogates as they are.
 */
export const detach = (text: string): string =>
  text.length < SHORTEST_VIEW ? text : [text[0], text.slice(1)].join('');
