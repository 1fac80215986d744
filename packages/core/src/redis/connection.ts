import type { Redis } from 'ioredis';

/** Laid over the user's settings: nothing is queued, retried, resent or timed out behind our back. */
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
  commandTimeout: undefined,
  socketTimeout: undefined,
  disconnectTimeout: 0,
  disableClientInfo: true,
  role: 'master',
  readOnly: false,
  monitor: false,
  protocol: 2,
  stringNumbers: false,
  replyMapping: 'legacy',
  maintNotifications: 'disabled',
} as const;

/** One client of our own, from connecting until it is lost or dropped. It never keeps the process alive. */
export class Connection {
  /** Settles when the client can take commands, or fails to get there. */
  readonly ready: Promise<void>;
  private dropped = false;

  constructor(
    readonly client: Redis,
    onLost: (error: Error) => void,
  ) {
    this.ready = new Promise((resolve, reject) => {
      let connected = false;
      const lost = (error = new Error('the connection closed')) => {
        if (!connected) reject(error);
        else if (!this.dropped) onLost(error);
      };
      client.on('connect', () => client.stream.unref());
      client.on('ready', () => resolve(void (connected = true)));
      client.on('error', lost).on('close', () => lost());
      client.connect().catch(lost);
    });
  }

  drop(): void {
    this.dropped = true;
    if (this.client.status !== 'end') this.client.disconnect();
  }
}
