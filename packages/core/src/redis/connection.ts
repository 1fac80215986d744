import type { Redis } from 'ioredis';

/** For connections that we make: nothing is queued, retried or resent behind our back. */
export const OWN_CONNECTION_OPTIONS = {
  lazyConnect: true,
  enableOfflineQueue: false,
  enableReadyCheck: false,
  enableAutoPipelining: false,
  autoResendUnfulfilledCommands: false,
  maxRetriesPerRequest: 0,
  retryStrategy: () => null,
  sentinelRetryStrategy: () => null,
  reconnectOnError: null,
  disableClientInfo: true,
  disconnectTimeout: 0,
  protocol: 2,
  replyMapping: 'legacy',
  maintNotifications: 'disabled',
} as const;

/** One use of a client, from connecting until it is dropped. The user's own client is only ever listened to. */
export class Connection {
  /** Settles when the client can take commands, or fails to get there. */
  readonly ready: Promise<void>;
  private readonly stopListening: () => void;

  constructor(
    readonly client: Redis,
    private readonly owned: boolean,
    onLost: (error: Error) => void,
  ) {
    let listeners: Record<string, (error?: Error) => void> = {};
    this.ready = new Promise((resolve, reject) => {
      let connected = client.status === 'ready';
      const lost = (error = new Error('the connection closed')) =>
        connected ? onLost(error) : reject(error);
      listeners = {
        ready: () => resolve(void (connected = true)),
        connect: () => void (owned && client.stream.unref()),
        error: lost,
        close: () => lost(),
        end: () => lost(),
      };
      if (connected) resolve();
      else if (client.status === 'wait') client.connect().catch(lost);
    });
    // Many stores may share one client.
    const raiseBound = (by: number) =>
      client.getMaxListeners() > 0 && client.setMaxListeners(client.getMaxListeners() + by);
    raiseBound(1);
    for (const [event, listener] of Object.entries(listeners)) client.on(event, listener);
    this.stopListening = () => {
      for (const [event, listener] of Object.entries(listeners)) client.off(event, listener);
      raiseBound(-1);
    };
  }

  drop(): void {
    this.stopListening();
    if (!this.owned) return;
    // Without a listener, ioredis prints the errors of a connection that is still being torn down.
    this.client.on('error', () => undefined);
    if (this.client.status !== 'end') this.client.disconnect();
  }
}
