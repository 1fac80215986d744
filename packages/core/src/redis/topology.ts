import type { Redis } from 'ioredis';
import { OWN_CONNECTION_OPTIONS } from './connection';
import { Lane, type LaneContext } from './lane';
import type { Request } from './script';

/** Gets each request to the server that holds its keys. */
export interface Topology {
  send(request: Request): void;
  close(): Promise<void>;
}

export const closedByUser = (client: { status: string }): Error | undefined =>
  client.status === 'end' ? new Error('the ioredis client was closed') : undefined;

/** One server, or Sentinel's current master, on connections of our own. */
export const ownServer = (create: () => Redis, context: LaneContext): Topology =>
  new Lane(
    {
      dial: () => Promise.resolve({ client: create(), owned: true }),
      mayRepeat: true,
      closedByUser: () => undefined,
    },
    context,
  );

/**
 * One server, on the user's client until that first fails and on copies of it afterwards. So recovery does not
 * wait for the user's retry settings, and their connection is never touched.
 */
export function usersServer(client: Redis, context: LaneContext): Topology {
  let borrowed = false;
  // A client that gave up reconnecting has ended too, but the user did not ask for that.
  const givesUp = () => typeof client.options.retryStrategy?.(1000) !== 'number';
  const dial = () => {
    const owned = borrowed || client.status === 'reconnecting' || client.status === 'end';
    borrowed = true;
    const db = client.condition?.select ?? client.options.db;
    return Promise.resolve({
      client: owned ? client.duplicate({ ...OWN_CONNECTION_OPTIONS, db }) : client,
      owned,
    });
  };
  return new Lane(
    {
      dial,
      mayRepeat: true,
      closedByUser: () => (client.status === 'end' && !givesUp() ? closedByUser(client) : undefined),
    },
    context,
  );
}
