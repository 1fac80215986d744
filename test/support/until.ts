import { setTimeout as sleep } from 'node:timers/promises';

/** Waits for something that a real server does in its own time. Returns how many milliseconds that took. */
export async function until(condition: () => unknown, withinMs = 20_000): Promise<number> {
  const startedAtMs = performance.now();
  while (!(await condition())) {
    if (performance.now() - startedAtMs > withinMs)
      throw new Error(`Timed out waiting for ${String(condition)}`);
    await sleep(10);
  }
  return performance.now() - startedAtMs;
}
