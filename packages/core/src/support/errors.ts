/** Every code is explained in `docs/codes.md`. */
export type Code = `WEIRGATE_${Uppercase<string>}`;

/** A mistake in configuration or in a call. A refusal is never an error: it is a `Decision`. */
export class WeirgateError extends Error {
  override readonly name = 'WeirgateError';

  constructor(
    readonly code: Code,
    message: string,
    options?: ErrorOptions,
  ) {
    super(`${message} [${code}]`, options);
  }
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));
