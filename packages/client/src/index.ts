export { WaitError } from './errors';
export { createPacedFetch } from './fetch/paced-fetch';
export type { OutgoingRequest, PacedFetch, PacedFetchOptions, PacedRequestInit } from './fetch/types';
export { createPacer } from './pacer';
export type {
  Answer,
  BreakerOptions,
  CallOptions,
  Outcome,
  Pacer,
  PacerOptions,
  PacerStats,
  RetryOptions,
} from './types';
