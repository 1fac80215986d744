import { validate } from '@weirgate/core/internal';
import { Dispatcher } from './dispatcher';
import { pacerSchema } from './settings';
import type { Pacer, PacerOptions } from './types';

/** `credential` is for calls that name none. */
export function pacerOn(dispatcher: Dispatcher, credential?: string): Pacer {
  const run: Pacer['run'] = (work, options) =>
    dispatcher.dispatch({ ...options, credential: options?.credential ?? credential, work });
  return {
    run,
    wrap: (work, options) =>
      async function (this: unknown, ...args) {
        return run(() => work.apply(this, args), typeof options === 'function' ? options(...args) : options);
      },
    stats: () => dispatcher.stats(),
    close: () => dispatcher.close(),
  };
}

/** Paces any async function, for SDKs that hide their HTTP. */
export function createPacer(options: PacerOptions): Pacer {
  return pacerOn(new Dispatcher(validate(pacerSchema, options)));
}
