import { unescape } from 'node:querystring';
import type { HttpAdapterHost } from '@nestjs/core';
import { pathOf, type Framework } from '@weirgate/core/http';
import { escapeRegExp, patternSource } from '../planning/routes.js';
import { ORIGIN, type Call } from './call.js';
import { fastifyTrust, rawRequest, rawResponse, type HttpRequest, type HttpResponse } from './platform.js';

/** Holds the route's pattern on a request whose handler has a limit of its own. */
export const LIMITED_ROUTE = Symbol('limited route');

export type RoutedRequest = HttpRequest & { [LIMITED_ROUTE]?: string };

export interface NestFramework extends Framework<RoutedRequest | Call, HttpResponse> {
  /** Makes paths also match below the global prefix and below each URI version. */
  setPrefixes(globalPrefix: string, versionSegments: readonly string[]): void;
}

/** Undoes needless escapes, as Fastify's router does, and leaves escaped slashes as they are. */
const normalise = (path: string) =>
  path.replace(/%[\da-f]{2}/gi, (escape) =>
    encodeURIComponent(unescape(escape)).length === 1 ? unescape(escape) : escape,
  );

export function createFramework(adapterHost: HttpAdapterHost): NestFramework {
  let prefixes: RegExp[] = [];
  let fastifySetting: unknown;
  /** Undefined in a microservice. */
  const platform = (): string | undefined => adapterHost.httpAdapter?.getType();

  return {
    rawRequest: (request) => (ORIGIN in request ? request[ORIGIN] : rawRequest(request)),
    rawResponse,
    route: (request) => (request as RoutedRequest)[LIMITED_ROUTE],

    get emptyParameters() {
      return platform() === 'fastify';
    },

    paths(request) {
      const { url = '', originalUrl = url } = request as RoutedRequest;
      let path = pathOf(url);
      const paths = originalUrl === url ? [path] : [pathOf(originalUrl), path];
      if (path.includes('%') && platform() === 'fastify') path = normalise(path);
      for (const prefix of prefixes) {
        const length = prefix.exec(path)?.[0].length;
        if (length) paths.push((path = path.slice(length) || '/'));
      }
      return paths;
    },

    trustProxy() {
      const adapter = adapterHost.httpAdapter;
      if (platform() === 'express')
        return adapter.getInstance<{ get(name: string): unknown }>().get('trust proxy');
      return platform() === 'fastify' && (fastifySetting ??= fastifyTrust(adapter.getInstance()));
    },

    setPrefixes(globalPrefix, versionSegments) {
      const versions = [...new Set(versionSegments)].map((segment) =>
        escapeRegExp(segment.replace(/^\//, '')),
      );
      prefixes = [patternSource(globalPrefix), versions.length > 0 && `/+(?:${versions.join('|')})`]
        .filter(Boolean)
        .map((source) => new RegExp(`^${source}(?=/|$)`, 'i'));
    },
  };
}
