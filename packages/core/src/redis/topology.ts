import type { Redis } from 'ioredis';
import { OWN_CONNECTION_OPTIONS } from './connection';
import { Lane, type LaneContext } from './lane';
import type { Request } from './script';

/** Leaves time to ask the next sentinel within one attempt to connect. */
const SENTINEL_PATIENCE_MS = 400;

/** Gets each request to the server that holds its keys. */
export interface Topology {
  send(request: Request): void;
  close(): Promise<void>;
}

export const closedByUser = (client: { status: string }): Error | undefined =>
  client.status === 'end' ? new Error('the ioredis client was closed') : undefined;

/** One server, or Sentinel's current master. */
export const oneServer = (dial: () => Redis, context: LaneContext): Topology =>
  new Lane({ dial, mayRepeat: true, closedByUser: () => undefined }, context);

/**
 * The server that the user's client points at, on copies of that client. So its queueing, resending, transactions
 * and blocking commands cannot touch a decision, and recovery does not wait for its retry settings.
 */
export function usersServer(client: Redis, context: LaneContext): Topology {
  let dials = 0;
  const dial = () => {
    const { sentinels, db } = client.options;
    // Each attempt starts at the next sentinel, so that a silent one cannot hold up them all.
    const first = dials++;
    return client.duplicate({
      ...OWN_CONNECTION_OPTIONS,
      db: client.condition?.select ?? db,
      sentinels: sentinels?.map((_, at) => sentinels[(first + at) % sentinels.length]),
      sentinelCommandTimeout: Math.max(SENTINEL_PATIENCE_MS, context.timeoutMs),
    });
  };
  return new Lane(
    { dial, mayRepeat: true, closedByUser: () => (gaveUp(client) ? undefined : closedByUser(client)) },
    context,
  );
}

/** A client that stopped reconnecting has ended too, but the user did not ask for that. */
const gaveUp = (client: Redis): boolean =>
  typeof client.options.retryStrategy !== 'function' ||
  (client as unknown as { retryAttempts: number }).retryAttempts > 0;
