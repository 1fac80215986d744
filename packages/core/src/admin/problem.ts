import { ConfigError } from '../policy/validate';
import { messageOf, WeirgateError, type Code } from '../support/errors';

/** An answer other than success. */
export class Problem extends Error {
  constructor(
    readonly status: number,
    detail: string,
    readonly headers: Readonly<Record<string, string>> = {},
  ) {
    super(detail);
  }
}

const STATUS_BY_CODE: Partial<Record<Code, number>> = {
  WEIRGATE_BAD_ARGUMENT: 400,
  WEIRGATE_BAD_KEY: 400,
  WEIRGATE_UNKNOWN_POLICY: 404,
  WEIRGATE_STORE_UNAVAILABLE: 503,
};

/** Throws a `Problem` for an error that the caller or the store caused, and any other error as it is. */
export function throwAsProblem(error: unknown): never {
  if (error instanceof ConfigError)
    throw new Problem(400, `${error.path.join('.') || 'body'}: ${error.problem}`);
  const status = error instanceof WeirgateError ? STATUS_BY_CODE[error.code] : undefined;
  throw status === undefined ? error : new Problem(status, messageOf(error));
}
