import { once } from 'node:events';
import { UseGuards } from '@nestjs/common';
import { WsAdapter } from '@nestjs/platform-ws';
import { SubscribeMessage, WebSocketGateway, WsException } from '@nestjs/websockets';
import { RateLimit, SkipRateLimit } from '@weirgate/nestjs';
import { NEVER, startWith } from 'rxjs';
import { io } from 'socket.io-client';
import WebSocket from 'ws';
import { afterTest, createLatch, perMinute, startApp, until } from './app';

const latch = createLatch();
const reply = (data = 'ok') => ({ event: 'reply', data });

class SignIn {
  canActivate(context) {
    const [client, data] = context.getArgs();
    if (!data.token) throw new WsException('Unauthorized');
    client.user = { id: data.token };
    return true;
  }
}

@WebSocketGateway()
@UseGuards(SignIn)
class Chat {
  disconnects = 0;
  handleDisconnect() {
    this.disconnects++;
  }
  @SubscribeMessage('say') @RateLimit({ cost: ({ data }) => data.words }) say() {
    return reply();
  }
  @SubscribeMessage('mine') @RateLimit(perMinute(1, { by: 'user' })) mine() {
    return reply();
  }
  @SubscribeMessage('ping') @SkipRateLimit() ping() {
    return reply('pong');
  }
  @SubscribeMessage('slow') @RateLimit('slots') async slow() {
    return reply((await latch.wait()) as string);
  }
  @SubscribeMessage('stream') @RateLimit('slots') stream() {
    return NEVER.pipe(startWith(reply()));
  }
}

const clients = {
  async 'socket.io'(url, extraHeaders, onAnswer) {
    const socket = io(url, { transports: ['websocket'], forceNew: true, extraHeaders });
    await once(socket.onAny((_event, data) => onAnswer(data)) as any, 'connect');
    return { emit: (event, data) => socket.emit(event, data), close: () => socket.close() };
  },
  async ws(url, headers, onAnswer) {
    const socket = new WebSocket(url, { headers });
    await once(
      socket.on('message', (text) => onAnswer(JSON.parse(text.toString()).data)),
      'open',
    );
    return {
      emit: (event, data) => socket.send(JSON.stringify({ event, data })),
      close: () => socket.terminate(),
    };
  },
};

describe.each(Object.keys(clients))('a gateway on %s', (library) => {
  async function start(lease = '1h') {
    const policies = {
      api: perMinute(10),
      slots: { algorithm: 'concurrency', limit: 1, by: 'global', lease },
    };
    const { app, url, limiter } = await startApp({
      providers: [Chat],
      options: { policies, defaults: 'api', trustProxy: 'loopback' },
      setUp: (app) => library === 'ws' && app.useWebSocketAdapter(new WsAdapter(app)),
    });
    async function connect(address = '198.51.100.1') {
      let onAnswer;
      const client = await clients[library](url, { 'x-forwarded-for': address }, (data) => onAnswer(data));
      afterTest(client.close);
      const ask = (event, data = {}): Promise<any> =>
        new Promise((resolve) => {
          onAnswer = resolve;
          client.emit(event, { token: 'a', ...data });
        });
      return { ...client, ask };
    }
    const left = async () => (await limiter().peek('api', { ip: '198.51.100.1' })).remaining;
    return { connect, left, gateway: app.get(Chat) };
  }

  it('charges each message once, refuses with an exception event and keeps the connection', async () => {
    const { connect } = await start();
    const { ask } = await connect();
    expect([await ask('say', { words: 5 }), await ask('say', { words: 5 })]).toEqual(['ok', 'ok']);
    expect(await ask('say', { words: 1 })).toMatchObject({
      status: 'error',
      code: 'RATE_LIMITED',
      pattern: 'say',
      retryAfterMs: 6000,
    });
    expect(await ask('ping')).toBe('pong');
  });

  it('counts by the address behind a proxy, across connections', async () => {
    const { connect } = await start();
    const say = async (address) => (await connect(address)).ask('say', { words: 10 });
    expect([await say('198.51.100.1'), await say('198.51.100.1'), await say('198.51.100.2')]).toMatchObject([
      'ok',
      { statusCode: 429 },
      'ok',
    ]);
  });

  it('counts users apart, and charges a message that a guard rejects but gives it no slot', async () => {
    const { connect, left } = await start();
    const { ask, emit } = await connect();
    expect([await ask('mine'), await ask('mine'), await ask('mine', { token: 'b' })]).toMatchObject([
      'ok',
      { 'violated-policies': ['WS mine'] },
      'ok',
    ]);
    emit('slow', {});
    await until(async () => (await left()) === 6);
    expect(await (await connect()).ask('stream')).toBe('ok');
  });

  it("holds a slot until the handler is done, though its client left; a stream's ends with its client", async () => {
    const { connect, gateway } = await start();
    const [leaver, streamer, last] = [
      await connect(),
      await connect('198.51.100.2'),
      await connect('198.51.100.3'),
    ];
    void leaver.ask('slow');
    await until(() => latch.waiting.length === 1);
    leaver.close();
    await until(() => gateway.disconnects === 1);
    expect(await streamer.ask('stream')).toMatchObject({ reason: 'concurrency' });
    latch.open();
    expect(await streamer.ask('stream')).toBe('ok');
    streamer.close();
    await until(() => gateway.disconnects === 2);
    expect(await last.ask('stream')).toBe('ok');
  });

  it('frees the slot of a stuck handler a lease after its client left', async () => {
    const { connect } = await start('100ms');
    const leaver = await connect();
    void leaver.ask('slow');
    await until(() => latch.waiting.length === 1);
    leaver.close();
    let address = 1;
    await until(async () => (await (await connect(`2001:db8:${++address}::1`)).ask('stream')) === 'ok');
    latch.open();
  });
});
