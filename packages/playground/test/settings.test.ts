import { TARGETS, VARIANT_NAMES } from '@weirgate/cli/simulator';
import fc from 'fast-check';
import { run, subjectOf, windowLoad } from '../src/run';
import { DEFAULTS, fromFragment, RANGES, toFragment, withPattern } from '../src/settings';

test('an empty address gives the defaults', () => {
  expect(fromFragment('')).toEqual(DEFAULTS);
});

test('junk takes its default, and numbers are brought into range', () => {
  const junk =
    '#algorithm=constructor&pattern=%E0%A4&__proto__=1&limit=1e99&window=-4&capacity=&maxWait=NaN&rate=2.7';
  expect(fromFragment(junk)).toEqual({ ...DEFAULTS, limit: 300, window: 1, rate: 2.5 });
});

test('a new pattern brings its usual rate, but leaves a chosen one', () => {
  expect(withPattern(DEFAULTS, 'boundary').rate).toBe(6);
  expect(withPattern({ ...DEFAULTS, rate: 40 }, 'boundary').rate).toBe(40);
});

test('any address survives a round trip, runs, exports, and draws the peak that it reports', () => {
  const value = fc.oneof(fc.string(), fc.double(), fc.integer({ min: -2, max: 40 }));
  const given = fc.record({
    ...Object.fromEntries(Object.keys(RANGES).map((name) => [name, value])),
    algorithm: fc.constantFrom(...VARIANT_NAMES, 'toString'),
    pattern: fc.constantFrom('steady', 'burst', 'boundary', 'scraper', 'herd', ''),
  });
  const property = fc.property(given, (fields) => {
    const settings = fromFragment(new URLSearchParams(fields).toString());
    expect(fromFragment(toFragment(settings))).toEqual(settings);
    for (const { write } of Object.values(TARGETS)) {
      expect(write(subjectOf(settings, settings.algorithm)).text).not.toMatch(/NaN|undefined/);
    }
    const whole = run(settings, settings.algorithm);
    const peak = Math.max(...windowLoad(whole, settings.window * 1000).map(({ y }) => y));
    // A queue may reach its peak after the minute has ended.
    if (whole.summary.queued > 0) expect(peak).toBeLessThanOrEqual(whole.summary.mostInWindow);
    else expect(peak).toBe(whole.summary.mostInWindow);
  });
  fc.assert(property, { seed: 1, numRuns: 60 });
});
