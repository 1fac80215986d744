import { Readable } from 'node:stream';
import fc from 'fast-check';
import { linesOf, MAX_LINE_LENGTH, readChunks } from '../src/logs/lines';

async function linesIn(text: string, pieceBytes: number): Promise<string[]> {
  const bytes = Buffer.from(text);
  const pieces = Array.from({ length: Math.ceil(bytes.length / pieceBytes) }, (_, index) =>
    bytes.subarray(index * pieceBytes, (index + 1) * pieceBytes),
  );
  const lines: string[] = [];
  for await (const chunk of readChunks(Readable.from(pieces), 65_536)) lines.push(...linesOf(chunk));
  return lines;
}

test('lines are the same wherever the reads fall, in any script and with any line ends', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'é', '\u{1f600}', '\r', '\n', '\r\n'), maxLength: 30 });
  const property = fc.asyncProperty(text, fc.integer({ min: 1, max: 9 }), async (start, pieceBytes) => {
    expect(await linesIn(`${start}z`, pieceBytes)).toEqual(`${start}z`.split(/\r\n|\r|\n/));
  });
  await fc.assert(property, { seed: 1, numRuns: 500 });
});

test('a line of any length takes bounded memory, and is still seen to be too long', async () => {
  const [long, next] = await linesIn(`${'語'.repeat(20 * MAX_LINE_LENGTH)}\nnext`, 65_536);
  expect(long.length).toBeGreaterThan(MAX_LINE_LENGTH);
  expect(long.length).toBeLessThan(2 * MAX_LINE_LENGTH);
  expect(next).toBe('next');
});
