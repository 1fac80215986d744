/** One request as a log tells it. Its strings may be slices of a large chunk: `detach` what is kept. */
export interface LogEntry {
  readonly timeMs: number;
  /** The address, or host name, that the server saw. */
  readonly peer: string;
  readonly forwardedFor: string | undefined;
  /** Undefined where the log has no such field. */
  readonly method: string | undefined;
  readonly target: string | undefined;
  /** True for a request line that is no HTTP, such as `-` or a TLS handshake. No app ever sees one. */
  readonly malformed: boolean;
  /** 0 where there is none. */
  readonly status: number;
  readonly user: string | undefined;
  readonly apiKey: string | undefined;
  readonly tenant: string | undefined;
  readonly plan: string | undefined;
}

/** Why a line can't be read. Always one of a few fixed sentences, never the log's text. */
export type Problem = string;

export type LineParser = (line: string) => LogEntry | Problem;
