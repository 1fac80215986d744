import type { Code } from './errors';

type LogMethod = (details: { code: Code }, message: string) => void;

/** Any pino-like logger. */
export interface Logger {
  info: LogMethod;
  warn: LogMethod;
  error: LogMethod;
}

const toConsole =
  (level: keyof Logger): LogMethod =>
  ({ code }, message) =>
    console[level](`weirgate: ${message} [${code}]`);

const consoleLogger: Logger = { info: toConsole('info'), warn: toConsole('warn'), error: toConsole('error') };

export interface Log {
  write(level: keyof Logger, code: Code, message: string): void;
  /** Warns once per code and subject. A subject is a configured name, never a client's text, so the set is bounded. */
  warnOnce(code: Code, message: string, subject?: string): void;
}

export function createLog(logger: Logger = consoleLogger): Log {
  const warned = new Set<string>();
  const write: Log['write'] = (level, code, message) => {
    try {
      logger[level]({ code }, message);
    } catch {
      // A broken logger must not fail a request, and there is nowhere left to report it.
    }
  };
  return {
    write,
    warnOnce(code, message, subject = '') {
      if (warned.has(code + subject)) return;
      warned.add(code + subject);
      write('warn', code, message);
    },
  };
}
