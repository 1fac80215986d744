import { ConfigError, type Path } from '../policy/validate';

export interface Position {
  readonly line: number;
  readonly col: number;
}

/** A fault in a configuration file. The message starts with `file:line:column`, which editors and terminals link. */
export class ConfigFileError extends ConfigError {
  /** Undefined when the fault is with the file as a whole. */
  readonly line: number | undefined;

  constructor(
    readonly file: string,
    position: Position | undefined,
    path: Path,
    problem: string,
  ) {
    super(path, problem);
    this.line = position?.line;
    const place = position ? `${file}:${position.line}:${position.col}` : file;
    this.message = `${place}: ${path.length > 0 ? `${path.join('.')}: ` : ''}${problem} [${this.code}]`;
    // The stack repeats the message, and is what an uncaught error prints.
    Error.captureStackTrace(this, ConfigFileError);
  }
}
