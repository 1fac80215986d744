import type { ServerResponse } from 'node:http';
import type { Decision } from '../../limiter/types';
import { after, type Soon } from '../awaitable';
import type { Passage, Verdict } from '../request/passage';
import type { Charge, Visit } from '../request/visit';
import { watchAnswering } from './answering';
import { clearHeaders, isReported, tightestFirst, writeHeaders } from './headers';
import { refusal, type StopReply } from './problem';

/**
 * A retry pays every stage again and in whole. So a limit that an earlier stage left short, or that refused only
 * a difference, is asked how long the whole cost takes to fit.
 */
function waitForRetry({ charges }: Visit, decision: Decision): Soon<number> {
  const longest = (): number =>
    charges.reduce((ms, { result, retryAfterMs }) => (result.shadow ? ms : Math.max(ms, retryAfterMs)), 0);
  const unsure = charges.filter(
    ({ result, totalCost, decision: madeBy }: Charge) =>
      isReported(result) &&
      result.algorithm !== 'concurrency' &&
      result.remaining < totalCost &&
      (madeBy !== decision || result.cost < totalCost),
  );
  if (unsure.length === 0) return longest();
  const peeks = unsure.map(async (charge) => {
    const { policy, key, plan, overrides } = charge.asked;
    const { retryAfterMs } = await charge.limiter.peek(policy, key, {
      cost: charge.totalCost,
      plan,
      overrides,
    });
    charge.retryAfterMs = Math.max(charge.retryAfterMs, retryAfterMs);
  });
  return Promise.all(peeks).then(longest);
}

/** Lets `onRefused` answer, or let the request through. Either that or an error takes the refusal off the response. */
async function askApp(
  stop: StopReply,
  reply: ServerResponse,
  response: unknown,
  ask: () => unknown,
): Promise<StopReply | undefined> {
  const { statusCode } = reply;
  const isAnswering = watchAnswering(response, reply);
  let stands = false;
  stop.prepare(reply);
  try {
    const answer = await ask();
    if (isAnswering()) stop.outcome = 'answered';
    stands = answer !== 'allow' || stop.outcome === 'answered';
    return stands ? stop : undefined;
  } finally {
    if (!stands && !reply.headersSent) {
      reply.statusCode = statusCode;
      reply.removeHeader('Retry-After');
    }
  }
}

export function refuse<Request, Response>(passage: Passage<Request, Response>, decision: Decision): Verdict {
  const { plan, visit, arrival } = passage;
  return after(waitForRetry(visit, decision), (retryAfterMs) => {
    const violated = visit.charges.filter(
      ({ result, decision: madeBy }) => madeBy === decision && !result.allowed && !result.shadow,
    );
    const stop = refusal(decision, violated.sort(tightestFirst), retryAfterMs);
    const { reply } = passage;
    if (!reply) return stop;
    writeHeaders(reply, visit.lines());
    const { onRefused } = plan.gate.settings;
    if (!onRefused) {
      stop.prepare(reply);
      return stop;
    }
    return askApp(stop, reply, arrival.response, () =>
      onRefused(arrival.request, arrival.response, decision),
    ).then((verdict) => {
      if (verdict) return verdict;
      visit.forget(decision);
      clearHeaders(reply);
      writeHeaders(reply, visit.lines());
      return passage.goOn();
    });
  });
}
