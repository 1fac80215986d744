const watchers = new WeakMap<AbortSignal, Set<() => void>>();

/**
 * Calls `listener` when the signal aborts, and returns a function that stops watching. Thousands of queued calls
 * may share a signal, and a listener for each would be slow and draw Node's leak warning.
 */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  let listeners = watchers.get(signal);
  if (!listeners) {
    const created = (listeners = new Set());
    watchers.set(signal, created);
    signal.addEventListener('abort', () => created.forEach((each) => each()), { once: true });
  }
  listeners.add(listener);
  return () => listeners.delete(listener);
}
