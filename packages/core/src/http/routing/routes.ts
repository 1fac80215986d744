import type { AnyRequest, Priority } from '../../policy/types';
import { ConfigError, validate, type Path } from '../../policy/validate';
import { routesSchema, type Price } from '../schema';
import type { StageOptions } from '../types';
import { decode, readPattern, type Pattern } from './pattern';
import { RouteTree } from './route-tree';

/** One entry of a `routes` table. */
export interface Route {
  /** As it was written, such as `'GET /search'`. */
  readonly pattern: string;
  /** The pattern without its method. */
  readonly path: string;
  readonly cost: Price | undefined;
  readonly priority: Priority | undefined;
}

export interface RouteTable {
  readonly routes: readonly Route[];
  /**
   * The entry that prices a request. `paths` has no query; give several where the path can be read whole or
   * below a mount. `emptyParameters` is for a router that, like Fastify's, sends `/users/` to `/users/:id`.
   */
  match(method: string, paths: string | readonly string[], emptyParameters?: boolean): Route | undefined;
}

/** Spellings that routers disagree about: doubled slashes, a semicolon, percent escapes. */
const IRREGULAR = /\/\/|[;%]/;

function split(path: string): string[] {
  const segments = path.toLowerCase().split('/');
  if (segments.at(-1) === '') segments.pop();
  return segments;
}

/** Every way in which a router, by default or by option, reads an irregular path. */
const readings = (path: string): string[][] =>
  [path, path.split(';', 1)[0]]
    .map(split)
    .flatMap((segments) => [segments, segments.filter((text, index) => text !== '' || index === 0)])
    .flatMap((segments) => [segments, segments.map((text) => decode(text).toLowerCase())]);

/** The most that a price can come to. */
export function ceilingOf(price: Price | undefined, otherwise = 1): number {
  if (typeof price === 'object') return Math.max(0, ...Object.values(price).map((each) => ceilingOf(each)));
  return typeof price === 'function' ? Infinity : (price ?? otherwise);
}

/** More literal text is a narrower pattern. */
const narrowness = ({ path }: Route): number => path.replace(/[:*]\w*|\W/g, '').length;

/**
 * Validates and compiles a `routes` table. Where routers disagree about a spelling, the dearest reading wins, so
 * none is cheaper than its handler. `unlistedCost` is what a request that matches nothing pays.
 */
export function compileRoutes(
  routes: NonNullable<StageOptions<AnyRequest>['routes']>,
  path: Path = ['routes'],
  unlistedCost = 1,
): RouteTable {
  const tree = new RouteTree<Route>();
  const entries = Object.entries(validate(routesSchema, routes, path)).map(
    ([pattern, { cost, priority }]) => {
      const parsed = readPattern(pattern) as Pattern;
      const route = { pattern, path: parsed.path, cost, priority };
      const twin = tree.add(parsed, route);
      if (twin)
        throw new ConfigError([...path, pattern], `it matches the same requests as '${twin.pattern}'.`);
      return route;
    },
  );

  const dearer = (a: Route | undefined, b: Route | undefined): Route | undefined =>
    ceilingOf(b?.cost, unlistedCost) > ceilingOf(a?.cost, unlistedCost) ? b : a;

  function matchPath(method: string, path: string, emptyParameters: boolean): Route | undefined {
    const find = (segments: string[]): Route | undefined => {
      const route = tree.find(method, segments);
      if (!path.endsWith('/')) return route;
      // After a last slash, a wildcard may match nothing, and so may a parameter on some routers.
      const open = tree.find(method, [...segments, '']);
      if (open?.path.includes('*')) return route ? dearer(route, open) : open;
      return open && emptyParameters ? dearer(route, open) : route;
    };
    return IRREGULAR.test(path) ? readings(path).map(find).reduce(dearer) : find(split(path));
  }

  return {
    routes: entries,
    match(method, paths, emptyParameters = false) {
      if (typeof paths === 'string') return matchPath(method, paths, emptyParameters);
      let best: Route | undefined;
      for (const path of paths) {
        const route = matchPath(method, path, emptyParameters);
        if (route && (!best || (route !== best && narrowness(route) > narrowness(best)))) best = route;
      }
      return best;
    },
  };
}
