import { compileExemptions, pathOf, type Route } from '@weirgate/core/http';
import { detach } from '@weirgate/core/internal';
import type { LogEntry } from '../logs/types';
import type { Setup } from '../setup';

const MAX_CACHED = 20_000;
const MAX_NAME_LENGTH = 120;
/** A number, a UUID or a long token with a digit in it. */
const ID_SEGMENT = /\/(?:\d+|(?=[\w-]*\d)[\w-]{16,})(?=\/|$)/g;

/** What a request asked for. It holds no slice of the log. */
export interface Target {
  /** The pattern in `routes`, or else the method and the path with `:id` for its ids. Never the query. */
  readonly name: string;
  readonly route: Route | undefined;
  /** Its place among those sent between threads, if it has been. */
  index: number;
}

export const EXEMPT: Target = { name: '(exempt)', route: undefined, index: 0 };
export const MALFORMED: Target = { name: '(malformed)', route: undefined, index: 1 };
export const NO_PATH: Target = { name: '(no path)', route: undefined, index: 2 };

/** By path, and then by method, so that a look-up builds no string. It is emptied when full. */
function createCache() {
  const paths = new Map<string, { method: string; target: Target }[]>();
  let size = 0;
  return {
    get: (method: string, path: string) => paths.get(path)?.find((entry) => entry.method === method)?.target,
    set(method: string, path: string, target: Target): Target {
      if (size++ % MAX_CACHED === 0) paths.clear();
      paths.set(detach(path), [...(paths.get(path) ?? []).slice(-7), { method: detach(method), target }]);
      return target;
    },
  };
}

/** Matches with the server's own exemptions and route table. `mount` is a prefix that they are also read below. */
export function createTargets({ config, routes }: Setup, mount: string | undefined) {
  const isExempt = compileExemptions(config.exempt, config.healthChecks);
  const listed = new Map<Route, Target>();
  const byPath = createCache();
  const byShape = createCache();

  function spellingsOf(path: string): string | string[] {
    if (mount === undefined || !`${path}/`.toLowerCase().startsWith(`${mount}/`)) return path;
    return [path, path.slice(mount.length) || '/'];
  }

  function classify(method: string, path: string, shape: string): Target {
    const paths = spellingsOf(path);
    if (isExempt(method, paths) || (method === 'OPTIONS' && config.exemptPreflights)) return EXEMPT;
    const route = routes.routes.length > 0 ? routes.match(method, paths) : undefined;
    if (route === undefined) {
      return (
        byShape.get(method, shape) ??
        byShape.set(method, shape, { name: detach(`${method} ${shape}`), route, index: 0 })
      );
    }
    if (!listed.has(route)) listed.set(route, { name: route.pattern, route, index: 0 });
    return listed.get(route)!;
  }

  return {
    find({ malformed, method = 'GET', target }: LogEntry): Target {
      if (malformed) return MALFORMED;
      if (target === undefined) return NO_PATH;
      const path = pathOf(target);
      const known = byPath.get(method, path);
      if (known !== undefined) return known;
      const shape = path.slice(0, MAX_NAME_LENGTH).replace(ID_SEGMENT, '/:id');
      const found = classify(method, path, shape);
      // A path with an id seldom comes again.
      return shape === path ? byPath.set(method, path, found) : found;
    },
    unmatched: (): string[] =>
      routes.routes.filter((route) => !listed.has(route)).map(({ pattern }) => pattern),
  };
}
