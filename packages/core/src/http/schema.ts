import * as v from 'valibot';
import { limiterEntries } from '../limiter/options';
import type { Limiter } from '../limiter/types';
import { MAX_UNITS } from '../policy/schema';
import type { AnyRequest, Policies, Priority } from '../policy/types';
import { callback, expected, flag, oneOf, options, show, wholeNumber } from '../policy/validate';
import { readAccessEntry } from './address/access-list';
import { MAX_HOPS, rangesOf, trustEntries } from './address/trust';
import { readPattern } from './routing/pattern';
import type { AccessList, ExemptPredicate, GateOptions } from './types';

export type Amount = number | ((request: AnyRequest) => unknown);
/** A validated cost: one amount, or amounts by policy name. */
export type Price = Amount | Readonly<Record<string, Amount>>;

/** A check whose `problem` says what is wrong, or returns undefined. */
const checked = <Value>(problem: (value: Value) => string | undefined) =>
  v.rawCheck<Value>(({ dataset, addIssue }) => {
    const message = dataset.typed ? problem(dataset.value) : undefined;
    if (message !== undefined) addIssue({ message });
  });

const problemIn = (read: unknown): string | undefined => (typeof read === 'string' ? read : undefined);

const isRecord = (value: unknown): value is object =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** A list, where one item may stand alone. */
const oneOrMore = <Item extends v.GenericSchema>(item: Item) =>
  v.lazy((input) =>
    Array.isArray(input)
      ? v.array(item)
      : v.pipe(
          item,
          v.transform((only): v.InferOutput<Item>[] => [only]),
        ),
  );

const wholeCost = wholeNumber(0, MAX_UNITS);
const amount = v.lazy((input) => (typeof input === 'function' ? callback<Amount>() : wholeCost));
const price = v.lazy((input) => (isRecord(input) ? v.record(v.string(), amount) : amount));
const priority = oneOf(['critical', 'high', 'normal', 'low']);

const pattern = v.pipe(
  v.string(expected("a route such as 'GET /search'")),
  checked((text) => problemIn(readPattern(text))),
);

const routeEntry = v.lazy((input): v.GenericSchema<unknown, { cost?: Price; priority?: Priority }> => {
  if (isRecord(input) && ('cost' in input || 'priority' in input)) {
    return options({ cost: v.optional(price), priority: v.optional(priority) });
  }
  return v.pipe(
    v.unknown(),
    price,
    v.transform((cost) => ({ cost })),
  );
});

export const routesSchema = v.pipe(
  v.custom<Record<string, unknown>>(isRecord, expected("costs by route, as in { 'GET /search': 5 }")),
  v.record(pattern, routeEntry),
);

const trustProxy = v.lazy((input): v.GenericSchema<unknown, number | string | string[] | false> => {
  const text = typeof input === 'string' ? input.trim().toLowerCase() : input;
  if (text === false || text === 'false') {
    return v.pipe(
      v.unknown(),
      v.transform(() => false as const),
    );
  }
  if (text === true || text === 'true') {
    return v.never(
      "trusting every hop lets a client choose its own address. Give CIDRs, 'private' or a hop count.",
    );
  }
  if (typeof text === 'number' || (typeof text === 'string' && /^\d+$/.test(text)))
    return wholeNumber(0, MAX_HOPS);
  const what = "CIDRs, 'loopback', 'private' or a hop count";
  const entries = v.pipe(
    v.string(expected(what)),
    checked((list) => {
      const bad = trustEntries(list).find((entry) => rangesOf(entry).length === 0);
      return bad && `expected ${what}, got ${show(bad)}.`;
    }),
  );
  return Array.isArray(input) ? v.array(entries) : entries;
});

const headerName = v.pipe(
  v.string(expected("a header's name")),
  v.trim(),
  v.regex(/^[\w!#$%&'*+.^`|~-]+$/, expected("a header's name")),
  v.toLowerCase(),
);

const accessList = v.array(
  v.pipe(
    v.custom<AccessList[number]>(() => true),
    checked((entry) => problemIn(readAccessEntry(entry))),
  ),
  expected('a list of CIDRs and identities'),
);

const dialects = oneOrMore(oneOf(['ietf', 'ietf-12', 'split', 'legacy']));
const policyNames = oneOrMore(v.string(expected("a policy's name")));

export const stageEntries = {
  cost: v.optional(price),
  routes: v.optional(routesSchema),
  priority: v.optional(priority),
};

/** The HTTP options that can be plain data. Their output is valid input again. */
export const httpDataEntries = {
  edge: v.optional(policyNames),
  defaults: v.optional(policyNames),
  routes: stageEntries.routes,
  trustProxy: v.optional(trustProxy),
  clientIpHeader: v.optional(headerName),
  exempt: v.optional(
    oneOrMore(
      v.lazy((input) => (typeof input === 'function' ? callback<ExemptPredicate<AnyRequest>>() : pattern)),
    ),
  ),
  healthChecks: v.optional(flag),
  exemptPreflights: v.optional(flag),
  allow: v.optional(accessList),
  deny: v.optional(accessList),
  headers: v.optional(v.lazy((input) => (input === false ? v.literal(false) : dialects))),
};

type Callbacks = Required<GateOptions<AnyRequest, AnyRequest>>;

export const gateEntries = {
  ...httpDataEntries,
  ...limiterEntries,
  // `createLimiter` checks these.
  policies: v.optional(v.custom<Policies>(() => true)),
  limiter: v.optional(
    v.custom<Limiter>(
      (limiter) => typeof (limiter as Partial<Limiter> | null)?.consume === 'function',
      expected('the result of createLimiter()'),
    ),
  ),
  identify: v.optional(callback<Callbacks['identify']>()),
  apiKey: v.optional(
    options({
      header: v.optional(headerName, 'x-api-key'),
      verify: callback<Callbacks['apiKey']['verify']>(),
    }),
  ),
  onRefused: v.optional(callback<Callbacks['onRefused']>()),
};

const IN_A_POLICY = "It belongs in a policy, as in policies: { api: { limit: 100, window: '1m' } }.";

/** What other limiters call our HTTP options. */
export const RENAMED_HTTP_OPTIONS: Record<string, string> = {
  skip: 'Use "exempt".',
  skipIf: 'Use "exempt".',
  handler: 'Use "onRefused".',
  message: 'Refusals carry a problem body. Use "onRefused" to send your own.',
  errorMessage: 'Refusals carry a problem body. Use "onRefused" to send your own.',
  statusCode: 'Use "onRefused" to send another status.',
  standardHeaders: `Use "headers", as in 'ietf' or 'split'.`,
  legacyHeaders: `Use headers: ['ietf', 'legacy'].`,
  passOnStoreError: `Use onStoreFailure: 'open' in the policy.`,
  requestWasSuccessful: 'Use "isFailure" in the policy.',
  ipv6Subnet: 'Use "ipv6Prefix".',
  identifier: 'Use "name".',
  storage: 'Use "store".',
  storeClient: 'Use store: redisStore(client).',
  throttlers: 'Use "policies".',
  whitelist: 'Use "allow".',
  blacklist: 'Use "deny".',
  validate: 'Remove it: options are always checked.',
};

export const gateSchema = options(gateEntries, {
  ...RENAMED_HTTP_OPTIONS,
  limit: IN_A_POLICY,
  window: IN_A_POLICY,
  max: IN_A_POLICY,
  windowMs: IN_A_POLICY,
  ttl: IN_A_POLICY,
  keyGenerator: 'Use "by" in a policy.',
  getTracker: 'Use "by" in a policy.',
});
export type GateSettings = v.InferOutput<typeof gateSchema>;

export const stageSchema = options(stageEntries);
