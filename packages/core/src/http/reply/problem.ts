import { STATUS_CODES, type ServerResponse } from 'node:http';
import type { Decision, Reason } from '../../limiter/types';
import { MAX_DURATION_MS } from '../../policy/duration';
import type { Stop } from '../types';
import { wholeSeconds, type Line } from './headers';

const REGISTRY = 'https://iana.org/assignments/http-problem-types#';

/** RFC 9457: with `about:blank`, the title is the status's own phrase. */
const plain = (status: number) => ({ type: 'about:blank', title: STATUS_CODES[status], status });
const QUOTA = { type: `${REGISTRY}quota-exceeded`, title: 'Quota Exceeded', status: 429 };
const ABNORMAL = {
  type: `${REGISTRY}abnormal-usage-detected`,
  title: 'Abnormal Usage Detected',
  status: 429,
};
const REDUCED = {
  type: `${REGISTRY}temporary-reduced-capacity`,
  title: 'Temporary Reduced Capacity',
  status: 503,
};

const PROBLEMS: Record<Reason, { type: string; title?: string; status: number; detail: string }> = {
  rate: { ...plain(429), detail: 'The rate limit is reached.' },
  quota: { ...QUOTA, detail: 'The quota is used up.' },
  concurrency: { ...plain(429), detail: 'Too many requests are in progress.' },
  lockout: { ...ABNORMAL, detail: 'This client is locked out for exceeding a limit.' },
  blocked: { ...ABNORMAL, detail: 'This client is blocked.' },
  'too-costly': { ...plain(429), detail: 'This request costs more than the limit ever allows.' },
  overloaded: { ...REDUCED, detail: 'The server is overloaded.' },
  'store-unavailable': { ...REDUCED, detail: 'The limit cannot be checked at the moment.' },
};

export class StopReply implements Stop {
  outcome: Stop['outcome'] = 'problem';
  readonly status: number;

  constructor(
    readonly problem: Record<string, unknown> & { status: number },
    readonly decision: Decision | undefined,
    readonly retryAfterSeconds?: number,
  ) {
    this.status = problem.status;
  }

  /** Sets the status and the headers that hold whoever writes the body. */
  prepare(response: ServerResponse): void {
    response.statusCode = this.status;
    if (this.retryAfterSeconds !== undefined) response.setHeader('Retry-After', `${this.retryAfterSeconds}`);
  }

  send(response: ServerResponse): void {
    if (this.outcome !== 'problem') return;
    // Earlier middleware has started the response, so all that is left is to end it.
    if (response.headersSent) return void response.end();
    const body = JSON.stringify(this.problem);
    this.prepare(response);
    response.setHeader('Content-Type', 'application/problem+json');
    response.setHeader('Content-Length', Buffer.byteLength(body));
    response.setHeader('Cache-Control', 'no-store');
    response.end(body);
  }
}

/** `violated` are the refusing limits, and `retryAfterMs` the longest wait of all limits. */
export function refusal(decision: Decision, violated: readonly Line[], retryAfterMs: number): StopReply {
  const reason = decision.reason!;
  // Past the longest duration, waiting will not help: the cost is too high, or the block is for ever.
  const seconds = retryAfterMs > MAX_DURATION_MS ? undefined : Math.max(1, wholeSeconds(retryAfterMs));
  // Field by field: with a spread, making and printing the body costs several times as much.
  const { type, title, status, detail } = PROBLEMS[reason];
  const problem: StopReply['problem'] = {
    type,
    title,
    status,
    detail,
    reason,
    'violated-policies': violated.map(({ name }) => name),
  };
  if (seconds !== undefined) problem['retry-after'] = seconds;
  return new StopReply(problem, decision, seconds);
}

export const denied = (): StopReply =>
  new StopReply({ ...plain(403), detail: 'This client is not allowed.', reason: 'denied' }, undefined);

export const badCost = (): StopReply =>
  new StopReply(
    { ...plain(400), detail: "The request's cost must be a number, 0 or more.", reason: 'bad-cost' },
    undefined,
  );

export function gone(decision?: Decision): StopReply {
  const stop = new StopReply({ ...plain(400), detail: 'The client has gone.', reason: 'gone' }, decision);
  stop.outcome = 'gone';
  return stop;
}
