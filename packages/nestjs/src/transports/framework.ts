import type { IncomingMessage, ServerResponse } from 'node:http';
import { unescape } from 'node:querystring';
import type { HttpAdapterHost } from '@nestjs/core';
import { pathOf, type Framework } from '@weirgate/core/http';
import { escapeRegExp, patternSource } from '../planning/routes.js';
import { origins } from './call.js';
import { fastifyTrust, rawRequest, rawResponse, type HttpRequest, type HttpResponse } from './platform.js';

export interface NestFramework extends Framework<HttpRequest, HttpResponse> {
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
    rawRequest(request) {
      if (origins.has(request)) return origins.get(request);
      return platform() === 'express' ? (request as IncomingMessage) : rawRequest(request);
    },
    rawResponse: (response) =>
      platform() === 'express' ? (response as ServerResponse) : rawResponse(response),

    get emptyParameters() {
      return platform() === 'fastify';
    },

    paths(request) {
      const { url = '', originalUrl = url } = request;
      const onFastify = platform() === 'fastify';
      let path = pathOf(url, onFastify);
      const paths = originalUrl === url ? [path] : [pathOf(originalUrl, onFastify), path];
      if (onFastify && path.includes('%')) path = normalise(path);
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
