import type { Redis } from 'ioredis';
import { toBytes, type Bytes, type Script, type ScriptInput } from './script';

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

const bulk = (bytes: Bytes): Bytes => `$${bytes.length}\r\n${bytes}\r\n`;

/** One client of our own, from connecting until it is lost or dropped. It never keeps the process alive. */
export class Connection {
  /** Settles when the client can take commands, or fails to get there. */
  readonly ready: Promise<void>;
  private dropped = false;
  private readonly keyPrefix: Bytes;
  /** What the command that is being made will send. */
  private frame: Bytes | undefined;

  constructor(
    readonly client: Redis,
    onLost: (error: Error) => void,
  ) {
    this.keyPrefix = toBytes(client.options.keyPrefix ?? '');
    const sendCommand = client.sendCommand.bind(client);
    client.sendCommand = (command, stream) => {
      const { frame } = this;
      this.frame = undefined;
      if (frame !== undefined) command.toWritable = () => Buffer.from(frame, 'latin1');
      return sendCommand(command, stream);
    };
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

  /**
   * Runs a script, by its digest unless `withSource`. The command is spelled out here and only carried by ioredis,
   * whose general way of writing arguments takes longer than all the rest of a decision.
   */
  run(script: Script, withSource: boolean, { keys, values }: ScriptInput): Promise<unknown> {
    const { client, keyPrefix } = this;
    const name = withSource ? 'eval' : 'evalsha';
    let frame = `*${3 + keys.length + values.length}\r\n`;
    frame += bulk(name) + bulk(withSource ? script.source : script.sha) + bulk(`${keys.length}`);
    for (const key of keys) frame += bulk(keyPrefix + key);
    for (const value of values) frame += bulk(value);
    this.frame = frame;
    return client.callBuffer(name);
  }

  drop(): void {
    this.dropped = true;
    if (this.client.status !== 'end') this.client.disconnect();
  }
}
