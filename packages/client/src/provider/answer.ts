import type { Answer, Outcome } from '../types';

/** One header's value, by its lower-case name. */
export type ReadHeader = (name: string) => string | undefined;

type Loose = Partial<Record<'status' | 'statusCode' | 'headers' | 'response', unknown>> | null | undefined;

function answerIn(value: Loose): Answer | undefined {
  const status = value?.status ?? value?.statusCode;
  if (typeof status !== 'number') return undefined;
  return {
    status,
    headers: typeof value?.headers === 'object' ? (value.headers as Answer['headers']) : undefined,
  };
}

/** Finds a response, or an error that is or carries one. A result without headers is data, whatever its `status`. */
export function defaultAnswerOf(outcome: Outcome): Answer | undefined {
  if (outcome.status === 'rejected') {
    const error = outcome.reason as Loose;
    return answerIn(error?.response as Loose) ?? answerIn(error);
  }
  const answer = answerIn(outcome.value as Loose);
  return answer?.headers ? answer : undefined;
}

export function headerReader({ headers }: Answer): ReadHeader {
  const lookup =
    typeof headers?.get === 'function'
      ? (headers as { get(name: string): unknown })
      : new Map(Object.entries(headers ?? {}).map(([name, value]) => [name.toLowerCase(), value]));
  return (name) => {
    const value: unknown = lookup.get(name);
    if (Array.isArray(value)) return value.join(', ');
    return typeof value === 'string' || typeof value === 'number' ? String(value).trim() : undefined;
  };
}
