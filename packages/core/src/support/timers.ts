/** The longest delay that `setTimeout` honours. */
export const MAX_TIMER_MS = 2 ** 31 - 1;

/** Lets the process exit while the timer is pending. A browser's timers are plain numbers. */
export function unref<Timer>(timer: Timer): Timer {
  (timer as { unref?: () => void }).unref?.();
  return timer;
}

/** Repeats `work` without keeping the process or `owner` alive; `work` must not close over `owner`. Returns a stop function. */
export function repeatWhileAlive<Owner extends object>(
  owner: Owner,
  intervalMs: number,
  work: (owner: Owner) => void,
): () => void {
  const reference = new WeakRef(owner);
  const timer = unref(
    setInterval(() => {
      const alive = reference.deref();
      if (alive) work(alive);
      else clearInterval(timer);
    }, intervalMs),
  );
  return () => clearInterval(timer);
}
