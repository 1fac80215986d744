import type { ServerResponse } from 'node:http';
import type { Socket } from 'node:net';
import { MAX_TIMER_MS } from '../../support/timers';

/** A response, and the connection that it is owed to. */
export interface Exchange {
  readonly socket: Socket;
  readonly response: ServerResponse;
}

export const hasLeft = ({ socket }: Exchange): boolean => socket.destroyed || socket.writableEnded;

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

/** Calls `listener` once, when the response is complete or its connection closes. Returns a function that cancels. */
export function onClose({ socket, response }: Exchange, listener: () => void): () => void {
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

/** Waits for `delayMs`, or until the client leaves. */
export const waitUnlessGone = (delayMs: number, exchange: Exchange | undefined): Promise<void> =>
  new Promise((resolve) => {
    const done = (): void => {
      clearTimeout(timer);
      cancel?.();
      resolve();
    };
    const timer = setTimeout(done, Math.min(delayMs, MAX_TIMER_MS));
    const cancel = exchange && onClose(exchange, done);
  });

/** Runs `work` with a signal that aborts if the client leaves meanwhile. */
export async function whileConnected<Result>(
  exchange: Exchange,
  work: (signal: AbortSignal) => Result | Promise<Result>,
): Promise<Result> {
  const controller = new AbortController();
  const cancel = onClose(exchange, () => controller.abort());
  try {
    return await work(controller.signal);
  } finally {
    cancel();
  }
}
