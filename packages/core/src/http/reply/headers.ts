import type { ServerResponse } from 'node:http';
import type { LimitResult } from '../../limiter/types';
import type { HeaderDialect } from '../types';

/** The largest integer that a structured field can hold. */
const MAX_FIELD_INTEGER = 999_999_999_999_999;

/** The parts of a budget's header items that never change. */
interface BudgetText {
  readonly limit: number;
  readonly windowMs: number;
  readonly label: string;
  readonly policyItem: string;
  /** The unnamed item of the older drafts. */
  readonly splitPolicy: string;
}

/** One limit as a response reports it. */
export interface Line {
  readonly style: HeaderStyle;
  readonly result: LimitResult;
  /** What the request costs under this limit over all stages. */
  readonly totalCost: number;
  /** Its name in this response, where no two limits may share one. */
  readonly name: string;
  /** The wait that a refusing limit asks for. */
  readonly retryAfterMs: number;
}

export const wholeSeconds = (ms: number): number => Math.ceil(ms / 1000);

function compileText(name: string, { limit, windowMs, algorithm }: LimitResult): BudgetText {
  const label = `"${name.replace(/["\\]/g, '\\$&')}"`;
  if (algorithm === 'concurrency') {
    const policyItem = `${label};q=${limit};qu="concurrent-requests"`;
    return { limit, windowMs, label, policyItem, splitPolicy: `${limit}` };
  }
  // The field counts in whole seconds, so 5 per 500 ms is told as 10 per second.
  const seconds = wholeSeconds(windowMs);
  const quota = Math.min(MAX_FIELD_INTEGER, Math.floor(limit * ((seconds * 1000) / windowMs)));
  const policyItem = `${label};q=${quota};w=${seconds}`;
  return { limit, windowMs, label, policyItem, splitPolicy: `${quota};w=${seconds}` };
}

/** One gate's choice of dialects, and its compiled text. */
export class HeaderStyle {
  readonly ietf: boolean;
  readonly ietf12: boolean;
  readonly split: boolean;
  readonly legacy: boolean;
  readonly silent: boolean;
  /** By policy and plan, both of them configured names. */
  readonly #texts = new Map<string, Map<string | undefined, BudgetText>>();

  constructor(option: readonly HeaderDialect[] | false = ['ietf']) {
    const dialects = option || [];
    this.ietf = dialects.includes('ietf');
    this.ietf12 = dialects.includes('ietf-12');
    this.split = dialects.includes('split');
    this.legacy = dialects.includes('legacy');
    this.silent = dialects.length === 0;
  }

  textOf({ name, result }: Line): BudgetText {
    let plans = this.#texts.get(name);
    if (!plans) this.#texts.set(name, (plans = new Map<string | undefined, BudgetText>()));
    let text = plans.get(result.plan);
    if (text?.limit !== result.limit || text.windowMs !== result.windowMs) {
      plans.set(result.plan, (text = compileText(name, result)));
    }
    return text;
  }
}

/** Shadow, off and unlimited limits are not told to clients, nor adaptive ones, which are one instance's affair. */
export const isReported = (result: LimitResult): boolean =>
  !result.shadow && result.limit !== Infinity && result.algorithm !== 'adaptive';

/** Refusing limits by longest wait, then the others by least remaining. */
export const tightestFirst = (
  { result: a, retryAfterMs: aMs }: Line,
  { result: b, retryAfterMs: bMs }: Line,
): number =>
  Number(a.allowed) - Number(b.allowed) || bMs - aMs || a.remaining - b.remaining || b.resetMs - a.resetMs;

const append = (list: string, item: string): string => (list === '' ? item : `${list}, ${item}`);

/** A refusing limit names the same moment as `Retry-After`. */
const resetMsOf = ({ result, retryAfterMs }: Line): number =>
  result.allowed || retryAfterMs === Infinity ? result.resetMs : Math.max(1, retryAfterMs);

function stateItem(line: Line, label: string): string {
  const { style, result } = line;
  const timed = result.algorithm !== 'concurrency' || !result.allowed;
  const seconds = wholeSeconds(resetMsOf(line));
  let item = label;
  if (style.ietf) item += timed ? `;r=${result.remaining};t=${seconds}` : `;r=${result.remaining}`;
  if (style.ietf12) item += `;a=${result.remaining}${timed ? `;w=${seconds}` : ''};c=${line.totalCost}`;
  return item;
}

function setHeaders(response: ServerResponse, lines: readonly Line[]): void {
  let policies = '';
  let states = '';
  let warnings = '';
  let split: Line | undefined;
  let legacy: Line | undefined;
  for (const line of lines) {
    const { style, result } = line;
    if (style.silent || !isReported(result)) continue;
    if (style.ietf || style.ietf12) {
      const { label, policyItem } = style.textOf(line);
      policies = append(policies, policyItem);
      states = append(states, stateItem(line, label));
    }
    if (style.split) split ??= line;
    if (style.legacy) legacy ??= line;
    if (result.nearLimit) warnings = append(warnings, style.textOf(line).label);
  }
  if (states !== '') {
    response.setHeader('RateLimit-Policy', policies);
    response.setHeader('RateLimit', states);
  }
  if (split) {
    if (states === '') response.setHeader('RateLimit-Policy', split.style.textOf(split).splitPolicy);
    response.setHeader('RateLimit-Limit', `${split.result.limit}`);
    response.setHeader('RateLimit-Remaining', `${split.result.remaining}`);
    response.setHeader('RateLimit-Reset', `${wholeSeconds(resetMsOf(split))}`);
  }
  if (legacy) {
    response.setHeader('X-RateLimit-Limit', `${legacy.result.limit}`);
    response.setHeader('X-RateLimit-Remaining', `${legacy.result.remaining}`);
    response.setHeader('X-RateLimit-Reset', `${wholeSeconds(Date.now() + resetMsOf(legacy))}`);
  }
  if (warnings !== '') response.setHeader('RateLimit-Warning', warnings);
}

/** Sets every rate-limit header from `lines`, which are sorted tightest first, unless the response has started. */
export function writeHeaders(response: ServerResponse, lines: readonly Line[]): void {
  try {
    setHeaders(response, lines);
  } catch (error) {
    if (!response.headersSent) throw error;
  }
}

export function clearHeaders(response: ServerResponse): void {
  for (const name of response.getHeaderNames()) if (/^(x-)?ratelimit/.test(name)) response.removeHeader(name);
}
