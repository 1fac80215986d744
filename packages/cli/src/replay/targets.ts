import { compileExemptions, pathOf, type Route } from '@weirgate/core/http';
import { detach, type LogEntry } from '../logs/types';
import type { Setup } from '../setup';

const MAX_CACHED_NAMES = 20_000;
const MAX_NAME_LENGTH = 120;
/** A number, a UUID or a long token with a digit in it. */
const ID_SEGMENT = /\/(?:\d+|(?=[\w-]*\d)[\w-]{16,})(?=\/|$)/g;

/** What a request asked for. It holds no slice of the log. */
export interface Target {
  /** The pattern in `routes`, or else the method and the path with `:id` for its ids. Never the query. */
  readonly name: string;
  readonly route: Route | undefined;
}

export const EXEMPT: Target = { name: '(exempt)', route: undefined };
export const MALFORMED: Target = { name: '(malformed)', route: undefined };
export const NO_PATH: Target = { name: '(no path)', route: undefined };

/** Matches with the server's own exemptions and route table. `mount` is a prefix that they are also read below. */
export function createTargets({ config, routes }: Setup, mount: string | undefined) {
  const isExempt = compileExemptions(config.exempt, config.healthChecks);
  const listed = new Map<Route, Target>();
  const unlisted = new Map<string, Target>();

  function listedTarget(route: Route): Target {
    if (!listed.has(route)) listed.set(route, { name: route.pattern, route });
    return listed.get(route)!;
  }

  function unlistedTarget(method: string, path: string): Target {
    const name = `${method} ${path.slice(0, MAX_NAME_LENGTH).replace(ID_SEGMENT, '/:id')}`;
    let target = unlisted.get(name);
    if (target !== undefined) return target;
    if (unlisted.size >= MAX_CACHED_NAMES) unlisted.clear();
    target = { name: detach(name), route: undefined };
    unlisted.set(target.name, target);
    return target;
  }

  function spellingsOf(path: string): string | string[] {
    if (mount === undefined || !`${path}/`.toLowerCase().startsWith(`${mount}/`)) return path;
    return [path, path.slice(mount.length) || '/'];
  }

  return {
    find({ malformed, method = 'GET', target }: LogEntry): Target {
      if (malformed) return MALFORMED;
      if (target === undefined) return NO_PATH;
      const path = pathOf(target);
      const paths = spellingsOf(path);
      if (isExempt(method, paths) || (method === 'OPTIONS' && config.exemptPreflights)) return EXEMPT;
      const route = routes.routes.length > 0 ? routes.match(method, paths) : undefined;
      return route ? listedTarget(route) : unlistedTarget(method, path);
    },
    unmatched: (): string[] =>
      routes.routes.filter((route) => !listed.has(route)).map(({ pattern }) => pattern),
  };
}
