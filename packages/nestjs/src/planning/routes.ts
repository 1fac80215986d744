import { RequestMethod, VersioningType } from '@nestjs/common';
import type { ApplicationConfig } from '@nestjs/core';
import { RoutePathFactory } from '@nestjs/core/router/route-path-factory.js';
import { metadata, type Handler } from './handlers.js';

type Version = NonNullable<NonNullable<ReturnType<ApplicationConfig['getVersioning']>>['defaultVersion']>;

/** Where an HTTP handler is served. The app sets its prefix and versioning after its modules are made. */
export interface Route {
  readonly method: string;
  /** Whole patterns, as the router gets them. */
  readonly paths: readonly string[];
  /** As in `GET /users/:id`, with a host and a version that is not in the path. */
  readonly label: string;
  /** As in `/users/*`. Undefined for a controller without a path. */
  readonly controllerLabel: string | undefined;
  /** The path segments that URI versioning adds, as in `v1`. */
  readonly versionSegments: readonly string[];
}

export function routeOf(
  { type, method, modules }: Handler,
  config: ApplicationConfig,
  applicationId: string,
): Route {
  const factory = new RoutePathFactory(config);
  const versioningOptions = config.getVersioning();
  const inPath = versioningOptions?.type === VersioningType.URI;
  const requestMethod = metadata<RequestMethod>('method', method)!;
  const controllerPaths = [metadata<string | string[]>('path', type) ?? '/'].flat();
  const controllerVersion =
    versioningOptions && (metadata<Version>('__version__', type) ?? versioningOptions.defaultVersion);
  const methodVersion = versioningOptions && metadata<Version>('__version__', method);
  const modulePaths = modules
    .map(
      ({ metatype }) =>
        metadata<string>(`__module_path__${applicationId}`, metatype) ??
        metadata<string>('__module_path__', metatype),
    )
    .sort();

  const pathsOf = (methodPath: string, version: Version | undefined) =>
    modulePaths.flatMap((modulePath) =>
      controllerPaths.flatMap((ctrlPath) =>
        factory.create(
          {
            globalPrefix: config.getGlobalPrefix(),
            modulePath,
            ctrlPath,
            methodPath,
            methodVersion: version,
            versioningOptions,
          },
          requestMethod,
        ),
      ),
    );
  const numbersOf = (version: Version | undefined) =>
    [version].flat().filter((each) => typeof each === 'string');
  const labelOf = (path: string, version: Version | undefined) => {
    const host = [metadata<string | RegExp | (string | RegExp)[]>('host', type) ?? []].flat().join(',');
    const numbers = inPath ? '' : numbersOf(version).join(',');
    return `${host}${path}${numbers && ` v${numbers}`}`;
  };

  const version = methodVersion ?? controllerVersion;
  const paths = [metadata<string | string[]>('path', method)!]
    .flat()
    .flatMap((path) => pathsOf(path, version));
  const hasPath = [...controllerPaths, ...modulePaths].some((path) => path && path !== '/');
  return {
    method: RequestMethod[requestMethod],
    paths,
    label: `${RequestMethod[requestMethod]} ${labelOf(paths[0], version)}`,
    controllerLabel: hasPath ? labelOf(pathsOf('*', controllerVersion)[0], controllerVersion) : undefined,
    versionSegments: inPath
      ? numbersOf(version).map((number) => factory.getVersionPrefix(versioningOptions) + number)
      : [],
  };
}

export const escapeRegExp = (text: string) => text.replace(/[^\w/-]/g, '\\$&');

/**
 * The source of an expression for the paths that `pattern` may match. Routers differ in their wildcards, groups and
 * optional parts, so from the first of these on it matches anything.
 */
export function patternSource(pattern: string): string {
  let source = '';
  for (const segment of pattern.split('/').filter(Boolean)) {
    if (/^:\w+$/.test(segment)) source += '/+[^/]+';
    else if (/[:*?+({[]/.test(segment)) return `${source}(?:/.*)?`;
    else source += `/+${escapeRegExp(segment)}`;
  }
  return source;
}
