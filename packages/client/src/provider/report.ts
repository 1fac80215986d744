import type { Answer } from '../types';
import { headerReader } from './answer';
import { readQuota, type Quota } from './quota';
import { readWaitMs } from './times';

/** What came of an attempt that reached the provider. */
export interface Report {
  readonly status: number;
  readonly quota: Quota | undefined;
  /** How long a refusal pauses the fleet. */
  readonly cooldownMs: number;
}

/** `nextBackoffMs` gives the cooldown after a 429 that names none. A 503 that names none pauses nobody else. */
export function readReport(answer: Answer, followHeaders: boolean, nextBackoffMs: () => number): Report {
  const { status } = answer;
  const header = headerReader(answer);
  const nowMs = Date.now();
  const quota = followHeaders ? readQuota(header, nowMs) : undefined;
  if (status !== 429 && status !== 503) return { status, quota, cooldownMs: 0 };

  // `Retry-After` outranks the quota, which is then no guide to anything.
  const toldMs = readWaitMs(header, 'retry-after', nowMs);
  if (toldMs) return { status, quota: undefined, cooldownMs: toldMs };
  if (quota?.remaining === 0 && quota.resetMs > 0) return { status, quota, cooldownMs: quota.resetMs };
  return { status, quota, cooldownMs: status === 429 ? nextBackoffMs() : 0 };
}
