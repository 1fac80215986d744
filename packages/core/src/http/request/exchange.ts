import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { MAX_TIMER_MS } from '../../support/timers';

/** A pipelined response that waits its turn is not told when the connection closes, so its socket is asked. */
const queued = new WeakMap<Socket, Set<() => void>>();

function listenersOf(socket: Socket): Set<() => void> {
  let listeners = queued.get(socket);
  if (!listeners) {
    queued.set(socket, (listeners = new Set()));
    socket.once('close', () => queued.get(socket)!.forEach((listener) => listener()));
  }
  return listeners;
}

/**
 * A response, and the connection that it is owed to. Like all that points to a request or a response, this must not
 * be an object literal: V8 may put those straight in the old generation, from where they keep whole requests alive.
 */
export class Exchange {
  constructor(
    private readonly socket: Socket,
    readonly response: ServerResponse,
  ) {}

  hasLeft(): boolean {
    return this.socket.destroyed || this.socket.writableEnded;
  }

  /** Calls `listener` once, when the response is complete or its connection closes. Returns a function that cancels. */
  onClose(listener: () => void): () => void {
    const { socket, response } = this;
    const waiting = response.socket === null ? listenersOf(socket) : undefined;
    const cancel = (): void => {
      response.off('close', fire);
      waiting?.delete(fire);
    };
    const fire = (): void => {
      cancel();
      listener();
    };
    response.on('close', fire);
    waiting?.add(fire);
    return cancel;
  }

  /** Runs `work` with a signal that aborts if the client leaves meanwhile. */
  async whileConnected<Result>(work: (signal: AbortSignal) => Result | Promise<Result>): Promise<Result> {
    const controller = new AbortController();
    const cancel = this.onClose(() => controller.abort());
    try {
      return await work(controller.signal);
    } finally {
      cancel();
    }
  }
}

/** Waits for `delayMs`, or until the client leaves. */
export const waitUnlessGone = (delayMs: number, exchange: Exchange | undefined): Promise<void> =>
  new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      cancel?.();
      resolve();
    };
    const timer = setTimeout(done, Math.min(delayMs, MAX_TIMER_MS));
    const cancel = exchange?.onClose(done);
  });
