import { WeirgateError } from '@weirgate/core';

/** A call failed rather than wait. The same call may pass after `retryAfterMs`. */
export class WaitError extends WeirgateError {
  constructor(
    code: 'WEIRGATE_WAIT_TOO_LONG' | 'WEIRGATE_CIRCUIT_OPEN',
    message: string,
    readonly retryAfterMs: number,
  ) {
    super(code, message);
  }
}

const seconds = (ms: number) => `${Math.ceil(ms) / 1000}s`;

export const waitTooLong = (name: string, askedMs: number, maxWaitMs: number) =>
  new WaitError(
    'WEIRGATE_WAIT_TOO_LONG',
    `"${name}" asked for a wait of ${seconds(askedMs)}, and maxWait is ${seconds(maxWaitMs)}.`,
    Math.ceil(askedMs),
  );

export const circuitOpen = (name: string, forMs: number) =>
  new WaitError(
    'WEIRGATE_CIRCUIT_OPEN',
    `"${name}" keeps answering 429, so its circuit is open. The next probe is due in ${seconds(forMs)}.`,
    Math.ceil(forMs),
  );

export const queueFull = (name: string, maxQueue: number) =>
  new WeirgateError(
    'WEIRGATE_QUEUE_FULL',
    `${maxQueue} calls already wait for "${name}". Start fewer at a time, or raise maxQueue.`,
  );

export const tooCostly = (name: string, cost: number, most: number) =>
  new WeirgateError(
    'WEIRGATE_TOO_COSTLY',
    `A cost of ${cost} can never fit: the most that "${name}" allows at once is ${most}.`,
  );

export const closed = (name: string) =>
  new WeirgateError(
    'WEIRGATE_CLIENT_CLOSED',
    `The client of "${name}" was closed, so this call was not sent.`,
  );
