// Pacers on Jest's fake timers, where hours pass at once and every time is exact.
import { createPacer, type PacerOptions } from '@weirgate/client';
import { memoryStore } from '@weirgate/core';

export function useVirtualTime() {
  beforeEach(
    () => void jest.useFakeTimers({ now: 1_800_000_000_250, doNotFake: ['nextTick', 'queueMicrotask'] }),
  );
  afterEach(() => {
    jest.useRealTimers();
    jest.restoreAllMocks();
  });
}

export const virtualStore = () => memoryStore({ clock: () => Date.now() });
export const pacerOf = (options: Partial<PacerOptions> = {}) =>
  createPacer({ name: 'provider', store: virtualStore(), ...options });

export const now = () => performance.now();
export const sleep = (ms: number) => new Promise((resolve) => setTimeout(resolve, ms));
export const advance = (ms: number) => jest.advanceTimersByTimeAsync(ms);
export const times = <Item>(count: number, make: (index: number) => Item) =>
  Array.from({ length: count }, (_, index) => make(index));
export const reply = (status: number, headers: Record<string, string> = {}) => ({ status, headers });

/** Lets time pass until the promise settles. */
export async function finish<Value>(promise: Promise<Value>): Promise<Value> {
  let settled = false;
  const settle = () => (settled = true);
  promise.then(settle, settle);
  await advance(0);
  while (!settled) await jest.advanceTimersToNextTimerAsync();
  return promise;
}

/** Work that notes when it starts and gives the answers in turn, the last one for ever. */
export function scripted(...answers: unknown[]) {
  const starts: number[] = [];
  const work = async () => answers[Math.min(starts.push(now()), answers.length) - 1];
  return { starts, work };
}
