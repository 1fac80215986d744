import { callback, expected, options, validate, wholeNumber } from '@weirgate/core/internal';
import * as v from 'valibot';
import { Dispatcher } from '../dispatcher';
import { pacerOn } from '../pacer';
import { MAX_LIMIT, pacerEntries, RENAMED } from '../settings';
import { holdRequest } from './request';
import type { OutgoingRequest, PacedFetch, PacedFetchOptions, PacedRequestInit } from './types';

const fetchSchema = options(
  {
    ...pacerEntries,
    cost: v.optional(
      v.union(
        [callback<(request: OutgoingRequest) => number>(), wholeNumber(0, MAX_LIMIT)],
        expected('a whole number or a function'),
      ),
    ),
    credential: v.optional(
      v.union(
        [v.string(), callback<(request: OutgoingRequest) => string | null | undefined>()],
        'expected a string or a function.',
      ),
    ),
    fetch: v.optional(callback<typeof fetch>()),
  },
  RENAMED,
);

/** A `fetch` that stays under a provider's limit, and backs off when it is refused all the same. */
export function createPacedFetch(given: PacedFetchOptions): PacedFetch {
  // The global is taken now, as an app may go on to replace it with the paced one.
  const { fetch: send = globalThis.fetch, ...settings } = validate(fetchSchema, given);
  const dispatcher = new Dispatcher(settings);

  async function pacedFetch(input: string | URL | Request, init?: PacedRequestInit): Promise<Response> {
    const { cost, credential, idempotent, ...standard } = init ?? {};
    const request = holdRequest(input, standard);
    return dispatcher.dispatch({
      work: () => send(request.input, request.init),
      cost: cost ?? (typeof settings.cost === 'function' ? settings.cost(request) : settings.cost),
      credential:
        credential ??
        (typeof settings.credential === 'function' ? settings.credential(request) : settings.credential),
      signal: request.signal,
      idempotent: idempotent ?? request.idempotent,
      once: request.once,
    });
  }

  const fixed = typeof settings.credential === 'string' ? settings.credential : undefined;
  return Object.assign(pacedFetch, pacerOn(dispatcher, fixed));
}
