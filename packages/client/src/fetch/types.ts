import type { CallOptions, Pacer, PacerOptions } from '../types';

/** A request that is about to queue. */
export interface OutgoingRequest {
  readonly url: string;
  /** In upper case. */
  readonly method: string;
  readonly headers: Headers;
}

export interface PacedFetchOptions extends PacerOptions {
  /** What a request spends of `limit`. Default 1. */
  cost?: number | ((request: OutgoingRequest) => number);
  /** Whose budget a request spends. Only a digest of it is kept. Default: one budget for all requests. */
  credential?: string | ((request: OutgoingRequest) => string | null | undefined);
  /** Default: the global `fetch`. */
  fetch?: typeof fetch;
}

/** The standard options, and ours for one request. */
export interface PacedRequestInit extends RequestInit, Omit<CallOptions, 'signal'> {}

/** A `fetch`. Functions paced through its `run` and `wrap` share its budget. */
export interface PacedFetch extends Pacer {
  (input: string | URL | Request, init?: PacedRequestInit): Promise<Response>;
}
