import { ConfigError } from '../../policy/validate';
import { readPattern, takes, type Pattern, type Segment } from './pattern';

const HEALTH_PATHS = new Set(['/health', '/healthz', '/livez', '/readyz', '/health/live', '/health/ready']);

/** A quick test on a request's target, even below a mount, that no health check fails. */
export const mayBeHealthCheck = (target: string): boolean => /health|live|ready/.test(target);

/** What a later layer, such as a static file server, could resolve to somewhere else. */
const MAY_LEAVE_ITS_FOLDER = /\/\/|\/\.\.?(?:[/;]|$)|\\|%(?:2e|2f|5c|25)/i;

/**
 * Whether a request is exempt by its path. `paths` has no query; give several where the path can be read whole or
 * below a mount. `route` is the pattern of the route that the limit was placed on, if any.
 */
export type ExemptionMatcher = (method: string, paths: string | readonly string[], route?: string) => boolean;

function fits(form: readonly Segment[], texts: string[]): boolean {
  const trailing = texts.length - form.length;
  const exact = trailing === 0 || (trailing === 1 && texts.at(-1) === '');
  if (form.at(-1)?.type === 'wildcard' ? trailing < 0 : !exact) return false;
  return form.every((segment, index) => {
    const text = texts[index];
    if (segment.type === 'literal') return text === segment.text;
    return segment.type === 'wildcard'
      ? text.startsWith(segment.prefix)
      : text !== '' && takes(segment, text);
  });
}

/** Exemptions match narrowly: in the case that was written, and never through escapes or dot segments. */
export function compileExemptions(
  exempt: string | readonly string[] = [],
  healthChecks = true,
): ExemptionMatcher {
  const patterns = [exempt].flat().map((text, index): Pattern => {
    const pattern = readPattern(text);
    if (typeof pattern === 'string') throw new ConfigError(['exempt', index], pattern);
    return pattern;
  });

  function isListed(method: string, path: string, route: string | undefined): boolean {
    if (patterns.length === 0 || !path.startsWith('/') || MAY_LEAVE_ITS_FOLDER.test(path)) return false;
    const texts = path.split('/').slice(1);
    return patterns.some(
      (pattern) =>
        pattern.path !== route &&
        ((pattern.method ?? method) === method || (pattern.method === 'GET' && method === 'HEAD')) &&
        pattern.forms.some((form) => fits(form, texts)),
    );
  }

  return (method, paths, route) => {
    // A limit placed on a route is meant for it, also where `/:name` is called as `/health`. A catch-all is not.
    const probe = healthChecks && (method === 'GET' || method === 'HEAD') && (route?.includes('*') ?? true);
    for (const path of typeof paths === 'string' ? [paths] : paths) {
      if ((probe && HEALTH_PATHS.has(path)) || isListed(method, path, route)) return true;
    }
    return false;
  };
}
