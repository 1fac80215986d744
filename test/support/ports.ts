import { randomInt } from 'node:crypto';
import { createServer } from 'node:net';

// These ports, and the Cluster bus ports 10,000 above them, lie below the range that the kernel gives to
// outgoing connections. So a stopped server's port is still free when a test starts it again.
const FIRST_PORT = 12_000;
const LAST_PORT = 22_000;
const ATTEMPTS = 100;

const handedOut = new Set<number>();

/** A loopback port that nothing listens on now, and that this test file has not been given before. */
export async function freePort(): Promise<number> {
  for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
    const port = randomInt(FIRST_PORT, LAST_PORT);
    if (handedOut.has(port)) continue;
    handedOut.add(port);
    if (await canListen(port)) return port;
  }
  throw new Error(`Found no free loopback port between ${FIRST_PORT} and ${LAST_PORT}.`);
}

function canListen(port: number): Promise<boolean> {
  return new Promise((resolve) => {
    const server = createServer();
    server.once('error', () => resolve(false));
    server.listen(port, '127.0.0.1', () => server.close(() => resolve(true)));
  });
}
