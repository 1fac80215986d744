import { once } from 'node:events';
import {
  createServer,
  type IncomingMessage,
  type RequestListener,
  type Server,
  type ServerResponse,
} from 'node:http';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';

const servers: Server[] = [];

afterEach(() => {
  for (const server of servers.splice(0)) server.close().closeAllConnections();
});

/** Serves on loopback until the test ends. */
export async function serve(listener: RequestListener): Promise<string> {
  const server = createServer(listener).listen(0, '127.0.0.1');
  servers.push(server);
  await once(server, 'listening');
  return `http://127.0.0.1:${(server.address() as AddressInfo).port}/`;
}

export interface Hit {
  atMs: number;
  url: string;
  headers: IncomingMessage['headers'];
  body: string;
}

type Step = [status: number, headers?: Record<string, string>] | ((response: ServerResponse) => unknown);

/** A server that notes its requests and takes the steps in turn, then answers 200. */
export async function serveSteps(...steps: Step[]) {
  const hits: Hit[] = [];
  const url = await serve(async (request, response) => {
    const hit = { atMs: Date.now(), url: request.url!, headers: request.headers, body: '' };
    const step = steps[hits.push(hit) - 1] ?? [200];
    hit.body = await text(request);
    if (typeof step === 'function') step(response);
    else response.writeHead(step[0], step[1]).end(`answer ${step[0]}`);
  });
  return { url, hits };
}
