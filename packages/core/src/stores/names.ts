import * as v from 'valibot';
import { duration } from '../policy/duration';
import { expected } from '../policy/validate';

/** Whatever has a meaning in a key, and surrogates, since UTF-8 would merge lone ones. */
const UNSAFE = /[^\x21-\x24\x26-\x7a|~]/g;

/** Leaves printable ASCII but for `%`, `{` and `}`, so that text can neither collide nor steer a Cluster slot. */
export const escapeName = (text: string): string =>
  text.search(UNSAFE) < 0
    ? text
    : text.replace(UNSAFE, (unit) => `%${unit.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** The options that every shared store takes. */
export const sharedStoreEntries = {
  prefix: v.optional(
    v.pipe(
      v.string(expected('text')),
      v.regex(
        /^[^{}]{1,100}$/,
        expected('1 to 100 characters without braces, which would pin every key to one slot'),
      ),
    ),
    'wg',
  ),
  timeout: v.optional(duration(5), '100ms'),
};
