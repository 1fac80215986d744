// What a limiter adds to a request is a small difference between two servers, so they must be in the same state:
// - Warm. A server's cost settles only after some 20,000 requests.
// - Never idle for long. After a few quiet seconds V8 shrinks the heap and drops compiled code, and the next
//   10,000 requests cost about 50 µs more each.
// - On the same machine, whose speed drifts from second to second.
// So the servers take turns of a few hundred requests, and a round adds up many turns.
import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { startContender } from './contest';

const CONNECTIONS = 32;
const REQUESTS_PER_TURN = 500;
const WARM_UP_TURNS = 40;
/** A round is long enough to hold its share of full garbage collections. */
const TURNS_PER_ROUND = Math.ceil(Number(process.env.BENCH_REQUESTS ?? 6000) / REQUESTS_PER_TURN);

export interface Traffic {
  clients: number;
  /** The `X-Forwarded-For` of a client, if it comes through a proxy. */
  forwardedFor?: (client: number) => string;
  /** What a limiter answers once it is warm. Default 200. */
  status?: number;
}

export const ipv4Of = (client: number): string =>
  `198.${18 + (client >> 16)}.${(client >> 8) & 255}.${client & 255}`;

export const PROXIED: Traffic = { clients: 10_000, forwardedFor: ipv4Of };

const requestsOf = ({ clients, forwardedFor }: Traffic): Buffer[] =>
  Array.from({ length: clients }, (_, client) => {
    const forwarded = forwardedFor ? `X-Forwarded-For: ${forwardedFor(client)}\r\n` : '';
    return Buffer.from(`GET /api/r${client % 1000}/7 HTTP/1.1\r\nHost: localhost\r\n${forwarded}\r\n`);
  });

/** Raw sockets that stay open, with one request at a time on each, so that the load takes little of the machine. */
async function connectLoad(port: number, requests: Buffer[]) {
  const sockets = Array.from({ length: CONNECTIONS }, () => connect(port, '127.0.0.1'));
  await Promise.all(sockets.map((socket) => once(socket, 'connect')));
  let sent = 0;
  const converse = (socket: Socket, until: number, status: number | undefined) =>
    new Promise<void>((resolve, reject) => {
      const next = () => (sent < until ? socket.write(requests[sent++ % requests.length]) : resolve());
      socket.removeAllListeners('data').on('data', (chunk: Buffer) => {
        if (chunk.toString('latin1', 0, 5) !== 'HTTP/') return;
        const answered = Number(chunk.toString('latin1', 9, 12));
        if (status === undefined || answered === status) next();
        else reject(new Error(`Expected ${status}, got ${answered}.`));
      });
      next();
    });
  return {
    async turn(status?: number): Promise<void> {
      const until = sent + REQUESTS_PER_TURN;
      await Promise.all(sockets.map((socket) => converse(socket, until, status)));
    },
    close: () => sockets.forEach((socket) => socket.destroy()),
  };
}

async function startServer(name: string, settings: object, traffic: Traffic) {
  const server = await startContender('http-server', settings);
  const load = await connectLoad((await server.ask('status')).port, requestsOf(traffic));
  let readMicros = 0;
  return {
    name,
    warm: () => load.turn(),
    turn: () => load.turn(name === 'bare' ? 200 : (traffic.status ?? 200)),
    /** The CPU time since the last reading. */
    async read(): Promise<number> {
      const before = readMicros;
      readMicros = (await server.ask('status')).cpuMicros;
      return readMicros - before;
    },
    stop() {
      load.close();
      server.stop();
    },
  };
}

/**
 * For each entry and round, the server's CPU per request in microseconds, less that of a server with no limiter,
 * whose own figures are under `bare`.
 */
export async function addedCpu(
  entries: Record<string, object>,
  traffic: Traffic,
  rounds: number,
): Promise<Record<string, number[]>> {
  const all = Object.entries({ bare: { ...Object.values(entries)[0], library: undefined }, ...entries });
  const servers = await Promise.all(all.map(([name, settings]) => startServer(name, settings, traffic)));
  const results = Object.fromEntries(servers.map(({ name }) => [name, [] as number[]]));
  const readAll = () => Promise.all(servers.map((server) => server.read()));
  try {
    for (let turn = 0; turn < WARM_UP_TURNS; turn++) await Promise.all(servers.map(({ warm }) => warm()));
    await readAll();
    for (let round = 0; round < Number(process.env.BENCH_ROUNDS ?? rounds); round++) {
      for (let turn = 0; turn < TURNS_PER_ROUND; turn++) for (const server of servers) await server.turn();
      const micros = (await readAll()).map((total) => total / (TURNS_PER_ROUND * REQUESTS_PER_TURN));
      servers.forEach(({ name }, index) => results[name].push(micros[index] - (index > 0 ? micros[0] : 0)));
    }
  } finally {
    for (const server of servers) server.stop();
  }
  return results;
}
