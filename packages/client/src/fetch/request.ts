import type { OutgoingRequest } from './types';

/** RFC 9110's safe methods. PUT and DELETE are idempotent on paper only, so they need a key like the rest. */
const SAFE_METHODS = new Set(['GET', 'HEAD', 'OPTIONS', 'TRACE']);
const IDEMPOTENCY_HEADERS = ['idempotency-key', 'x-idempotency-key'];

export interface HeldRequest extends OutgoingRequest {
  readonly input: string | Request;
  readonly init: RequestInit;
  readonly signal: AbortSignal | null | undefined;
  /** True if its body is a stream, which sending uses up. */
  readonly once: boolean;
  readonly idempotent: boolean;
}

function copyOf(body: RequestInit['body']): RequestInit['body'] {
  if (body instanceof URLSearchParams) return new URLSearchParams(body);
  if (body instanceof ArrayBuffer) return body.slice(0);
  if (ArrayBuffer.isView(body)) return new Uint8Array(body.buffer, body.byteOffset, body.byteLength).slice();
  if (!(body instanceof FormData)) return body;
  const form = new FormData();
  body.forEach((value, name) => form.append(name, value));
  return form;
}

const isStream = (body: unknown) =>
  typeof body === 'object' &&
  body !== null &&
  (Symbol.asyncIterator in body || 'getReader' in body || 'pipe' in body);

/** Captures a request as it is now. `fetch` does too, so callers reuse a URL, headers or a buffer straight away. */
export function holdRequest(input: string | URL | Request, init: RequestInit): HeldRequest {
  const request = typeof input === 'object' && 'url' in input ? input : undefined;
  const url = request?.url ?? (input as string | URL).toString();
  const method = (init.method ?? request?.method ?? 'GET').toUpperCase();
  const headers = new Headers(init.headers ?? request?.headers);
  return {
    url,
    method,
    headers,
    input: request ?? url,
    init: { ...init, headers, body: copyOf(init.body) },
    signal: init.signal === undefined ? request?.signal : init.signal,
    once: isStream(init.body ?? request?.body),
    idempotent: SAFE_METHODS.has(method) || IDEMPOTENCY_HEADERS.some((name) => headers.get(name)),
  };
}
