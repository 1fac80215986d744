// What a response says of the quota, in each dialect.
import { parseDictionary, parseList, Token, type InnerList, type Item } from 'structured-headers';
import type { ReadHeader } from './answer';
import { plausibleMs, readWaitMs } from './times';

export interface Quota {
  readonly remaining: number;
  /** The span in which at most `remaining` may be spent. */
  readonly resetMs: number;
  readonly limit: number | undefined;
  readonly windowMs: number | undefined;
  /** True if the reset is a whole second on the clock, which may be up to a second after the real one. */
  readonly isCoarse?: boolean;
}

type Member = Item | InnerList;

/** Stands in when a provider says what remains but not for how long. */
const UNTOLD_RESET_MS = 1000;
const EPOCH_SECOND = /^\d{10}$/;
const SPLIT_PREFIXES = ['ratelimit-', 'x-ratelimit-', 'x-rate-limit-'];

const count = (value: unknown) => (typeof value === 'number' && value >= 0 ? Math.floor(value) : undefined);
const spanMs = (seconds: unknown) =>
  typeof seconds === 'number' && seconds >= 0 ? plausibleMs(seconds * 1000) : undefined;
const nameOf = ([name]: Member) =>
  typeof name === 'string' || name instanceof Token ? name.toString().toLowerCase() : undefined;

/** A malformed field is ignored whole, as the drafts ask. */
function parsed<Field>(parse: (text: string) => Field, text: string | undefined): Field | undefined {
  try {
    return text === undefined ? undefined : parse(text);
  } catch {
    return undefined;
  }
}

function quota(remaining?: number, resetMs?: number, limit?: number, windowMs?: number): Quota[] {
  if (remaining === undefined) return [];
  return [
    {
      remaining,
      resetMs: resetMs ?? (windowMs || UNTOLD_RESET_MS),
      limit: limit || undefined,
      windowMs: windowMs || undefined,
    },
  ];
}

/** Drafts 8 to 11, `"api";r=5;t=30`, and draft 12, `"api";a=5;w=30`. */
function namedQuotas(header: ReadHeader, policies: Member[]): Quota[] {
  const byName = new Map(policies.map((policy) => [nameOf(policy), policy[1]]));
  return (parsed(parseList, header('ratelimit')) ?? []).flatMap((member) => {
    const [, state] = member;
    const policy = byName.get(nameOf(member));
    // Bytes and concurrent requests are not what a call's cost counts.
    if ((policy?.get('qu') ?? 'requests') !== 'requests') return [];
    return quota(
      count(state.get('r') ?? state.get('a')),
      spanMs(state.get('t') ?? state.get('w')),
      count(policy?.get('q')),
      spanMs(policy?.get('w')),
    );
  });
}

/** Before draft 8 a policy has no name: `100;w=60`. */
const windowMsOf = (limit: number | undefined, policies: Member[]) =>
  spanMs(policies.find(([value, parameters]) => value === limit && parameters.has('w'))?.[1].get('w'));

/** Draft 7, `limit=100, remaining=5, reset=30`. */
function dictionaryQuota(header: ReadHeader, policies: Member[]): Quota[] {
  const fields = parsed(parseDictionary, header('ratelimit'));
  const limit = count(fields?.get('limit')?.[0]);
  const resetMs = spanMs(fields?.get('reset')?.[0]);
  return quota(count(fields?.get('remaining')?.[0]), resetMs, limit, windowMsOf(limit, policies));
}

/** Drafts up to 6 and the `X-` headers. The earliest drafts list the policies after the limit. */
function splitQuota(header: ReadHeader, prefix: string, policies: Member[], nowMs: number): Quota[] {
  const remaining = count(parsed(parseList, header(`${prefix}remaining`))?.[0]?.[0]);
  if (remaining === undefined) return [];
  const limits = parsed(parseList, header(`${prefix}limit`)) ?? [];
  const limit = count(limits[0]?.[0]);
  const afterMs = readWaitMs(header, `${prefix}reset-after`, nowMs);
  const resetMs = afterMs ?? readWaitMs(header, `${prefix}reset`, nowMs);
  const found = quota(remaining, resetMs, limit, windowMsOf(limit, [...limits, ...policies]));
  const isCoarse = afterMs === undefined && EPOCH_SECOND.test(header(`${prefix}reset`) ?? '');
  return isCoarse ? [{ ...found[0], isCoarse }] : found;
}

/** The tightest quota in the newest dialect that the response speaks. `nowMs` is the wall clock. */
export function readQuota(header: ReadHeader, nowMs: number): Quota | undefined {
  // A cached response tells of another time, and perhaps of another client.
  if (Number(header('age')) > 0) return undefined;
  const policies = parsed(parseList, header('ratelimit-policy')) ?? [];
  const named = namedQuotas(header, policies).sort(
    (a, b) => a.remaining - b.remaining || b.resetMs - a.resetMs,
  );
  return (
    named.at(0) ??
    dictionaryQuota(header, policies).at(0) ??
    SPLIT_PREFIXES.flatMap((prefix) => splitQuota(header, prefix, policies, nowMs)).at(0)
  );
}
