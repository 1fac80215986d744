// Writes a batch's reply. See `../protocol.ts`.
import { CHARGED_AT, CHARGED_NOW, CODES, HEAD_NUMBERS } from '../protocol';
import { emptyList } from './list';
import { keyCount } from './request';
import { step } from './step';

/** Redis reads it up to the first empty place. */
export const reply = emptyList<number | string | false>(HEAD_NUMBERS + keyCount);
export let replyAt = HEAD_NUMBERS + 1;

/** Drops the answers from this place on. */
export function rewindReply(to: number): void {
  replyAt = to;
}

export function answerWithRecord(value: string | false): void {
  reply.set(replyAt, value);
  replyAt += 1;
}

export function answerWithNumbers(nowMs: number): void {
  const charged = step.epoch !== 0;
  const now = step.chargedAtMs === nowMs && step.delayMs === 0;
  reply.set(replyAt, step.remaining * CODES + (charged ? (now ? CHARGED_NOW : CHARGED_AT) : step.verdict));
  reply.set(replyAt + 1, step.resetMs);
  reply.set(replyAt + 2, charged ? step.epoch : step.retryAfterMs);
  reply.set(replyAt + 3, charged ? step.chargedThrough : step.delayMs);
  replyAt += 4;
  if (!charged || now) return;
  reply.set(replyAt, step.chargedAtMs);
  reply.set(replyAt + 1, step.delayMs);
  replyAt += 2;
}
