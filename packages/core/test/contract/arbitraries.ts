import fc from 'fast-check';

const DAY_MS = 86_400_000;

/** Small numbers find boundary faults; the others reach from 1 a year to a billion a month. */
const numbers = fc.oneof(
  {
    weight: 3,
    arbitrary: fc.record({
      limit: fc.integer({ min: 1, max: 12 }),
      windowMs: fc.integer({ min: 1, max: 5000 }),
    }),
  },
  fc.record({ limit: fc.integer({ min: 1, max: 3 }), windowMs: fc.constant(365 * DAY_MS) }),
  fc.record({
    limit: fc.integer({ min: 999_999_000, max: 1_000_000_000 }),
    windowMs: fc.constantFrom(30 * DAY_MS, 31 * DAY_MS - 1),
  }),
);

export const ruleOf = (algorithm) =>
  fc.tuple(numbers, fc.integer({ min: 1, max: 20 })).map(([{ limit, windowMs }, tenths]) => ({
    algorithm,
    limit: algorithm === 'sliding-log' ? Math.min(limit, 1_000_000) : limit,
    windowMs,
    ...(algorithm === 'token-bucket' && { capacity: Math.ceil((limit * tenths) / 10) }),
    ...(algorithm === 'leaky-bucket' && { maxWaitMs: Math.floor((windowMs * (tenths - 1)) / 10) }),
  }));

export const policyOf = ({ windowMs, maxWaitMs, ...rest }) => ({
  ...rest,
  window: `${windowMs}ms`,
  ...(maxWaitMs !== undefined && { maxWait: `${maxWaitMs}ms` }),
});

const share = (max) => fc.integer({ min: 0, max: max * 1000 }).map((thousandths) => thousandths / 1000);

/** Waits are shares of the window and costs shares of the limit, so that one trace fits every rule. */
export const traces = fc.array(
  fc.record({
    wait: fc.oneof({ weight: 2, arbitrary: fc.constant(0) }, { weight: 3, arbitrary: share(0.3) }, share(2)),
    cost: fc.oneof({ weight: 4, arbitrary: share(0.5) }, share(1.2)),
    pick: fc.nat(),
  }),
  { minLength: 10, maxLength: 30 },
);

export const waitMsOf = (step, rule) => Math.floor(step.wait * rule.windowMs);
export const costOf = (step, rule) => Math.ceil(step.cost * rule.limit);

/** Seeded, so a failure repeats. `FUZZ_RUNS` runs longer. */
export const holds = (...parts) =>
  fc.assert(fc.asyncProperty(...parts), { seed: 20_270_102, numRuns: Number(process.env.FUZZ_RUNS ?? 25) });
