import { once } from 'node:events';
import { connect, createServer, type Socket } from 'node:net';
import { freePort } from './ports';

export type Direction = 'requests' | 'replies';

export type FaultProxy = Awaited<ReturnType<typeof startProxy>>;

/** A TCP proxy in front of a loopback port. Each fault lasts until `heal()`. */
export async function startProxy(targetPort: number) {
  const sockets = new Set<Socket>();
  const held: (() => void)[] = [];
  let faults: Partial<Record<Direction, 'drop' | 'hold' | number>> = {};
  let trap: { text: string; action: 'lose-reply' | 'repeat' | 'repeat-elsewhere' } | undefined;
  let refusing = false;
  let requests = '';

  function track(socket: Socket): Socket {
    sockets.add(socket.setNoDelay().unref());
    return socket.on('error', () => undefined).on('close', () => sockets.delete(socket));
  }
  const dial = () => track(connect(targetPort, '127.0.0.1'));

  /** Keeps the order of a stream's chunks, and of its end: what was on its way when the sender left still arrives. */
  function channel(direction: Direction) {
    let last: Promise<unknown> = Promise.resolve();
    return (deliver: () => void) => {
      const fault = faults[direction];
      const due = new Promise<void>((resolve) => {
        if (fault === 'hold') held.push(resolve);
        else if (typeof fault === 'number') setTimeout(resolve, fault).unref();
        else resolve();
      });
      last = Promise.all([last, due]).then(deliver);
    };
  }

  const server = createServer((client) => {
    if (refusing) return client.destroy();
    const upstream = dial();
    const [forward, back] = [channel('requests'), channel('replies')];
    let losingReply = false;
    track(client).on('data', (chunk) => {
      requests += chunk.toString('latin1');
      if (faults.requests === 'drop') return;
      const action = trap && chunk.includes(trap.text) ? trap.action : undefined;
      losingReply ||= action === 'lose-reply';
      forward(() => {
        upstream.write(action === 'repeat' ? Buffer.concat([chunk, chunk]) : chunk);
        if (action === 'repeat-elsewhere') dial().resume().end(chunk);
      });
    });
    upstream.on('data', (chunk) => {
      if (losingReply) client.destroy();
      else if (faults.replies !== 'drop') back(() => client.write(chunk));
    });
    client.on('close', () => forward(() => upstream.end()));
    upstream.on('close', () => back(() => client.end()));
  });
  const port = await freePort();
  await once(server.listen(port, '127.0.0.1').unref(), 'listening');
  const cut = () => sockets.forEach((socket) => socket.destroy());

  return {
    port,
    url: `redis://127.0.0.1:${port}`,
    /** How often the text has passed in requests. */
    timesSent: (text: string) => requests.split(text).length - 1,
    drop: (direction: Direction) => void (faults[direction] = 'drop'),
    delay: (direction: Direction, ms: number) => void (faults[direction] = ms),
    /** Keeps the bytes back, and delivers them on `heal()`. */
    hold: (direction: Direction) => void (faults[direction] = 'hold'),
    /** Closes the open connections. New ones work. */
    cut,
    /** Closes the open connections, and each new one. */
    refuse() {
      refusing = true;
      cut();
    },
    /** Delivers a request that holds the text, and closes the connection in place of its reply. */
    loseReplyTo: (text: string) => void (trap = { text, action: 'lose-reply' }),
    /** Delivers a request that holds the text twice, on its own connection or on a second one. */
    duplicate(text: string, where: 'same' | 'second') {
      trap = { text, action: where === 'same' ? 'repeat' : 'repeat-elsewhere' };
    },
    heal() {
      [faults, trap, refusing] = [{}, undefined, false];
      for (const release of held.splice(0)) release();
    },
    async stop() {
      cut();
      await new Promise((resolve) => server.close(resolve));
    },
  };
}
