import { STATUS_CODES, type ServerResponse } from 'node:http';
import { asError } from '../http/awaitable';
import type { Framework, Gate } from '../http/types';
import { engineOf } from '../limiter/limiter';
import type { Limiter } from '../limiter/types';
import { callback, ConfigError, options, validate } from '../policy/validate';
import { blockClient, lookAtClient, resetClient, unblockClient } from './clients';
import { readBody, readQuery, refuseCrossSite } from './input';
import { ownLimit } from './own-limit';
import { CONTENT_SECURITY_POLICY, PAGE } from './page/page';
import { describePolicies, switchMode } from './policies';
import { Problem, throwAsProblem } from './problem';
import { status, topClients } from './status';
import { Monitor } from './traffic/monitor';

export interface AdminOptions<Request, Response> {
  /**
   * Asked for every request; only `true` lets it in. Anything else answers 403, or 401 if this function has set a
   * `WWW-Authenticate` header.
   */
  authorize: (request: Request, response: Response) => boolean | undefined | PromiseLike<boolean | undefined>;
}

export interface AdminReply {
  readonly status: number;
  readonly headers: Readonly<Record<string, string>>;
  readonly body: string;
}

/**
 * Answers one request; `path` is the part below the mount. Returns undefined for a path that is not the admin API's.
 * The promise gives undefined when `authorize` has answered or the client has gone, and rejects only with an error
 * from one of the app's callbacks.
 */
export type AdminHandler<Request, Response> = (
  request: Request,
  response: Response,
  path: string,
) => Promise<AdminReply | undefined> | undefined;

const HEADERS = {
  'Cache-Control': 'no-store',
  'Content-Security-Policy': CONTENT_SECURITY_POLICY,
  'Cross-Origin-Resource-Policy': 'same-origin',
  'Referrer-Policy': 'no-referrer',
  'X-Content-Type-Options': 'nosniff',
};

const reply = (status: number, type: string, body: string, headers = {}): AdminReply => ({
  status,
  headers: { ...HEADERS, ...headers, 'Content-Type': `${type}; charset=utf-8` },
  body,
});

const json = (value: unknown): AdminReply => reply(200, 'application/json', JSON.stringify(value));

const problemReply = ({ status, message: detail, headers }: Problem): AdminReply =>
  reply(
    status,
    'application/problem+json',
    JSON.stringify({ title: STATUS_CODES[status], status, detail }),
    headers,
  );

/** The only routes that change anything, and they answer only to POST. */
const CHANGES = new Map<string, (limiter: Limiter, body: unknown) => Promise<unknown>>([
  ['/block', blockClient],
  ['/unblock', unblockClient],
  ['/reset', resetClient],
  ['/mode', switchMode],
]);

/** The admin API and status page for one gate, whatever the framework. */
export function createAdmin<Request extends object, Response extends Pick<ServerResponse, 'getHeader'>>(
  gate: Gate<Request, Response>,
  framework: Pick<Framework<Request, Response>, 'rawRequest' | 'rawResponse'>,
  settings: AdminOptions<Request, Response>,
): AdminHandler<Request, Response> {
  if (!settings?.authorize) {
    const problem =
      'the admin API does not start without it. Pass a function that returns true for an operator.';
    throw new ConfigError(['admin', 'authorize'], problem);
  }
  const { authorize } = validate(options({ authorize: callback<typeof settings.authorize>() }), settings, [
    'admin',
  ]);
  const { limiter } = gate;
  const { log } = engineOf(limiter);
  const charge = ownLimit(limiter);
  Monitor.of(limiter);

  const views = new Map<string, (query: unknown, request: Request) => AdminReply | Promise<AdminReply>>([
    ['/', () => reply(200, 'text/html', PAGE)],
    ['/status', async () => json(await status(limiter))],
    ['/policies', () => json({ policies: describePolicies(limiter) })],
    ['/top', async (query) => json(await topClients(limiter, query))],
    ['/client', async (query) => json(await lookAtClient(limiter, query))],
    ['/explain', async (_, request) => json(await gate.explain(request))],
  ]);

  async function route(request: Request, path: string, address: string): Promise<AdminReply> {
    const raw = framework.rawRequest(request)!;
    const view = views.get(path);
    const change = CHANGES.get(path);
    if (view && (raw.method === 'GET' || raw.method === 'HEAD')) return view(readQuery(raw), request);
    if (change && raw.method === 'POST') {
      refuseCrossSite(raw);
      const result = await change(limiter, await readBody(raw, (request as { body?: unknown }).body));
      log.write('info', 'WEIRGATE_ADMIN_CHANGE', `POST ${path} from ${address}: ${JSON.stringify(result)}`);
      return json(result);
    }
    throw new Problem(405, `Use ${view ? 'GET' : 'POST'}.`, { Allow: view ? 'GET, HEAD' : 'POST' });
  }

  async function answer(request: Request, response: Response, path: string) {
    const raw = framework.rawResponse(response);
    try {
      const client = gate.addressOf(request);
      // Before `authorize`, so that guesses are counted and cost the app no work past the limit.
      await charge(client);
      const verdict = await authorize(request, response);
      if (raw.headersSent) return undefined;
      if (verdict !== true)
        throw new Problem(response.getHeader('WWW-Authenticate') ? 401 : 403, 'Not authorized.');
      return await route(request, path, client.id).catch(throwAsProblem);
    } catch (error) {
      if (error instanceof Problem) return problemReply(error);
      if (raw.destroyed) return undefined;
      throw asError(error);
    }
  }

  return (request, response, below) => {
    const path = below.replace(/\/$/, '') || '/';
    return views.has(path) || CHANGES.has(path) ? answer(request, response, path) : undefined;
  };
}

/** Sends a reply on Node's own response. */
export function sendAdminReply(response: ServerResponse, { status, headers, body }: AdminReply): void {
  response.writeHead(status, { ...headers, 'Content-Length': Buffer.byteLength(body) }).end(body);
}
