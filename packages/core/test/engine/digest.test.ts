import fc from 'fast-check';
import * as node from '../../src/digest/node';
import * as portable from '../../src/digest/portable';
import { idText, toIdentity } from '../../src/identity/identity';

test.each([
  ['ada@example.com', '747562d90fc93cdc713e957ac9588d89'],
  ['Zoë \u{1f600} "\ud800', '70c44b4c158983e8f76cebc8bffa70b9'],
])('the stored name of the hashed key %j never changes', (key, id) => {
  expect(toIdentity(key, true, 56)).toEqual({ kind: 'hashed', id });
});

test('an id in bytes is the hex of just those bytes', () => {
  expect(idText(new Uint8Array([1, 0, 171, 255, 2]).subarray(1, 4))).toBe('00abff');
});

test('Node and a browser give the same digests', () => {
  fc.assert(
    fc.property(
      fc.string({ unit: 'binary', maxLength: 300, size: 'max' }),
      fc.uint8Array(),
      (text, bytes) => {
        expect(portable.sha256Hex(text)).toBe(node.sha256Hex(text));
        expect(portable.hexOf(bytes)).toBe(node.hexOf(bytes));
      },
    ),
    { seed: 1 },
  );
});
