import { connect } from 'node:net';
import { contest, type Contender } from './contest';

const CONNECTIONS = 32;
const REQUESTS_PER_ROUND = Number(process.env.BENCH_REQUESTS ?? 10_000);

export interface Traffic {
  clients: number;
  /** The `X-Forwarded-For` of a client, if it comes through a proxy. */
  forwardedFor?: (client: number) => string;
  status?: number;
}

export const ipv4Of = (client: number): string =>
  `198.${18 + (client >> 16)}.${(client >> 8) & 255}.${client & 255}`;

export const PROXIED: Traffic = { clients: 10_000, forwardedFor: ipv4Of };

/** Raw sockets, one request at a time on each, so that the load takes little of the machine. */
async function load(port: number, requests: Buffer[], status: number | undefined): Promise<void> {
  let sent = 0;
  const converse = () =>
    new Promise<void>((resolve, reject) => {
      const socket = connect(port, '127.0.0.1').on('error', reject).on('close', resolve);
      const next = () =>
        sent < REQUESTS_PER_ROUND ? socket.write(requests[sent++ % requests.length]) : socket.end();
      socket.on('connect', next).on('data', (chunk: Buffer) => {
        if (chunk.toString('latin1', 0, 5) !== 'HTTP/') return;
        const answered = Number(chunk.toString('latin1', 9, 12));
        if (status !== undefined && answered !== status)
          reject(new Error(`Expected ${status}, got ${answered}.`));
        next();
      });
    });
  await Promise.all(Array.from({ length: CONNECTIONS }, converse));
}

/** For each entry and round, the server's CPU per request in microseconds, less that of a server with no limiter. */
export async function addedCpu(
  entries: Record<string, object>,
  traffic: Traffic,
  rounds = 5,
): Promise<Record<string, number[]>> {
  const requests = Array.from({ length: traffic.clients }, (_, client) => {
    const forwarded = traffic.forwardedFor ? `X-Forwarded-For: ${traffic.forwardedFor(client)}\r\n` : '';
    return Buffer.from(`GET /api/r${client % 1000}/7 HTTP/1.1\r\nHost: localhost\r\n${forwarded}\r\n`);
  });
  const warmed = new Set<string>();
  const round = async (server: Contender, name: string) => {
    const before = await server.ask('status');
    await load(
      before.port,
      requests,
      name === 'bare' ? 200 : warmed.has(name) ? (traffic.status ?? 200) : undefined,
    );
    warmed.add(name);
    return { micros: ((await server.ask('status')).cpuMicros - before.cpuMicros) / REQUESTS_PER_ROUND };
  };
  const bareEntry = { ...Object.values(entries)[0], library: undefined };
  const { bare, ...others } = await contest('http-server', { bare: bareEntry, ...entries }, round, rounds);
  const added = Object.entries(others).map(([name, figures]) => [
    name,
    figures.map(({ micros }, turn) => micros - bare[turn].micros),
  ]);
  return {
    bare: bare.map(({ micros }) => micros),
    ...(Object.fromEntries(added) as Record<string, number[]>),
  };
}
