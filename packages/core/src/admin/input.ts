import type { IncomingMessage } from 'node:http';
import { Problem } from './problem';

const MAX_BODY_BYTES = 16 * 1024;

/**
 * Refuses a change that another site could have made an operator's browser send. No form can send JSON's content
 * type; a script can, where the app's CORS lets it, so the browser's word on the origin is checked too.
 */
export function refuseCrossSite({ headers }: IncomingMessage): void {
  const { origin, host, 'sec-fetch-site': site } = headers;
  // Browsers send Sec-Fetch-Site only over HTTPS and to localhost.
  const foreign = site
    ? site !== 'same-origin'
    : origin !== undefined && origin.replace(/^https?:\/\//, '') !== host;
  if (foreign) throw new Problem(403, 'A page on another origin may not make changes.');
  if (!/^application\/json\s*(;|$)/i.test(headers['content-type'] ?? '')) {
    throw new Problem(415, 'Send a JSON body, with the header "Content-Type: application/json".');
  }
}

export function readQuery({ url = '' }: IncomingMessage): Record<string, string> {
  const entries = [...new URLSearchParams(/\?([^#]*)/.exec(url)?.[1])];
  const query = Object.fromEntries(entries);
  if (Object.keys(query).length < entries.length) throw new Problem(400, 'A query parameter is given twice.');
  return query;
}

async function readBytes(request: IncomingMessage): Promise<Buffer> {
  const chunks: Buffer[] = [];
  let size = 0;
  for await (const chunk of request.iterator({ destroyOnReturn: false }) as AsyncIterable<Buffer>) {
    size += chunk.length;
    if (size > MAX_BODY_BYTES) {
      throw new Problem(413, `The body is larger than ${MAX_BODY_BYTES} bytes.`, { Connection: 'close' });
    }
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** `parsed` is what the app's own body parser made of the body, if one has consumed it. */
export async function readBody(request: IncomingMessage, parsed: unknown): Promise<unknown> {
  const body = request.readableEnded ? parsed : await readBytes(request);
  if (typeof body !== 'string' && !Buffer.isBuffer(body)) return body;
  try {
    return JSON.parse(typeof body === 'string' ? body : new TextDecoder().decode(body));
  } catch {
    throw new Problem(400, 'The body is not valid JSON.');
  }
}
