import { resolve } from 'node:path';
import { isDeepStrictEqual } from 'node:util';
import * as v from 'valibot';
import { engineOf } from '../limiter/limiter';
import type { Limiter } from '../limiter/types';
import { duration } from '../policy/duration';
import type { Duration, Policies, Policy } from '../policy/types';
import { callback, ConfigError, options, validate } from '../policy/validate';
import { messageOf } from '../support/errors';
import { MAX_TIMER_MS } from '../support/timers';
import { pathOf, readConfig, type Config, type ConfigFile } from './load';
import { pollFile } from './poll';

export interface WatchOptions {
  /** How often to look at the file. A change applies once it has stood still for this long. Default `'500ms'`. */
  interval?: Duration;
  /** Called after a changed file has taken effect. */
  onReload?: (config: Config) => unknown;
  /** Called when a changed file is refused. It is logged either way. */
  onError?: (error: Error) => unknown;
}

const watchSchema = options({
  interval: v.optional(duration(10), '500ms'),
  onReload: v.optional(callback<NonNullable<WatchOptions['onReload']>>()),
  onError: v.optional(callback<NonNullable<WatchOptions['onError']>>()),
});

const holdsFunction = (value: unknown): boolean => [value].flat().some((each) => typeof each === 'function');

const pick = (policy: Policy, keeps: (option: string, value: unknown) => boolean): Policy =>
  Object.fromEntries(Object.entries(policy).filter(([option, value]) => keeps(option, value)));

function differing(before: object, after: object): string[] {
  const [old, next] = [before, after].map((each) => new Map(Object.entries(each)));
  return [...new Set([...old.keys(), ...next.keys()])].filter(
    (name) => !isDeepStrictEqual(old.get(name), next.get(name)),
  );
}

/**
 * Keeps the limiter's policies in step with a file, until the limiter closes or the returned function is called.
 * The file wins wherever it speaks, except over a function; policies and options that only code gave are kept.
 * A bad file changes nothing, and is logged. One that is bad from the start throws.
 */
export function watchConfig(path: string | URL, limiter: Limiter, settings: WatchOptions = {}): () => void {
  const { interval, onReload, onError } = validate(watchSchema, settings);
  const file = resolve(pathOf(path));
  const engine = engineOf(limiter);
  const { log } = engine;
  const inForce = (): Policies =>
    Object.fromEntries(
      engine.policies().flatMap(({ name, source }) => (engine.isInline(name) ? [] : [[name, source]])),
    );

  const first = readConfig(file);
  let applied = first.config;
  let failed = false;
  const fromCode = new Map(
    Object.entries(inForce()).map(([name, policy]) => [
      name,
      pick(
        policy,
        (option, value) => holdsFunction(value) || !(option in (first.config.policies[name] ?? {})),
      ),
    ]),
  );

  /** Returns the names of the policies that changed. */
  const apply = ({ config, document }: ConfigFile): string[] =>
    document.locating(() => {
      // Running code may name it, and a file that is cut short looks the same.
      const missing = Object.keys(applied.policies).find((name) => !Object.hasOwn(config.policies, name));
      if (missing !== undefined) {
        throw new ConfigError(
          ['policies', missing],
          'it is missing. Keep it with "mode: off", or restart to remove it.',
        );
      }
      const before = inForce();
      const next = { ...before };
      for (const [name, policy] of Object.entries(config.policies)) {
        const code = fromCode.get(name) ?? {};
        next[name] = { ...code, ...policy, ...pick(code, (_, value) => holdsFunction(value)) };
      }
      const changed = differing(before, next);
      if (changed.length > 0) limiter.update(next);
      applied = config;
      return changed;
    });

  const tell = <Value>(listener: ((value: Value) => unknown) | undefined, value: Value): void => {
    new Promise((done) => done(listener?.(value))).catch((error: unknown) =>
      log.write('warn', 'WEIRGATE_LISTENER_FAILED', `A callback of watchConfig threw: ${messageOf(error)}`),
    );
  };

  const reload = (): void => {
    let changed: string[];
    try {
      const latest = readConfig(file);
      if (!failed && isDeepStrictEqual(latest.config, applied)) return;
      changed = apply(latest);
      failed = false;
    } catch (error) {
      failed = true;
      log.write('error', 'WEIRGATE_RELOAD_FAILED', `The old policies stay in force. ${messageOf(error)}`);
      return tell(onError, error as Error);
    }
    log.write(
      'info',
      'WEIRGATE_RELOADED',
      `Read ${file} again. Policies changed: ${changed.join(', ') || 'none'}.`,
    );
    const fixed = differing(first.config, applied).filter((option) => option !== 'policies');
    if (fixed.length > 0) {
      log.write(
        'warn',
        'WEIRGATE_RESTART_NEEDED',
        `${file}: the change to ${fixed.join(', ')} takes effect at the next start.`,
      );
    }
    tell(onReload, structuredClone(applied));
  };

  const overruled = apply(first);
  if (overruled.length > 0) {
    const message = `${file} differs from the limiter in ${overruled.join(', ')}. The file now applies: set each option in one place.`;
    log.write('warn', 'WEIRGATE_FILE_DIFFERS', message);
  }
  const stop = pollFile(file, Math.min(interval, MAX_TIMER_MS), reload);
  engine.onClose(stop);
  return stop;
}
