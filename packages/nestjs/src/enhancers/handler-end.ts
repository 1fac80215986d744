import type { Ending } from '@weirgate/core/http';
import { Observable } from 'rxjs';

/**
 * Mirrors a handler's result and calls `onEnd` once, when the handler is really done. Nest unsubscribes when a caller
 * leaves, which stops a stream but not a promise. So a handler that has yet to answer is watched until it does, for
 * at most `leaseMs`: hanging up frees no slot.
 */
export function untilHandlerEnds(
  result: Observable<unknown>,
  leaseMs: number,
  onEnd: (outcome: Ending) => void,
): Observable<unknown> {
  return new Observable((caller) => {
    let outcome: Ending = 'unknown';
    let answered = false;
    const handler = result.subscribe({
      next(value) {
        answered = true;
        if (caller.closed) queueMicrotask(() => handler.unsubscribe());
        else caller.next(value);
      },
      error(error) {
        end('failure');
        caller.error(error);
      },
      complete() {
        end('success');
        caller.complete();
      },
    });
    function end(ending: Ending) {
      outcome = ending;
      onEnd(ending);
    }
    handler.add(() => outcome === 'unknown' && onEnd(outcome));

    return () => {
      if (answered || outcome !== 'unknown') return handler.unsubscribe();
      const timer = setTimeout(() => handler.unsubscribe(), leaseMs).unref();
      handler.add(() => clearTimeout(timer));
    };
  });
}
