import { createHash } from 'node:crypto';

export interface Script {
  readonly source: string;
  readonly sha: string;
}

export const defineScript = (source: string): Script => ({
  source,
  sha: createHash('sha1').update(source).digest('hex'),
});

/** Text with one character for each byte, so that its length is its size and it can hold any bytes. */
export type Bytes = string;

export const toBytes = (text: string | Buffer): Bytes => Buffer.from(text).toString('latin1');

export interface ScriptInput {
  readonly keys: readonly Bytes[];
  readonly values: readonly Bytes[];
}

/** What a request may know of the lane that sends it. */
export interface Sending {
  /** When we might stop waiting, in server time. */
  readonly deadlineMs: number;
  /** True where the request could reach the server twice. */
  readonly mayRepeat: boolean;
}

/** One script call on its way to Redis. Exactly one of `accept` and `fail` ends it. */
export interface Request {
  readonly script: Script;
  /** The text in its keys' braces, which decides the Cluster slot. */
  readonly tag: string;
  /** That slot, if it has been worked out already. */
  readonly slot?: number;
  /** How much work it is, in claims. */
  readonly size: number;
  encode(sending: Sending): ScriptInput;
  /** Returns false to be sent again. Throws if the reply makes no sense. */
  accept(reply: unknown, round: RoundTrip): boolean;
  fail(error: Error): void;
}

export interface RoundTrip {
  readonly elapsedMs: number;
  /** Tells the lane the server's time, as read during this round trip. */
  noteServerTime(serverMs: number): void;
}
