import { join } from 'node:path';
import { Controller, Get, UseGuards } from '@nestjs/common';
import { NestFactory } from '@nestjs/core';
import {
  ClientProxyFactory,
  EventPattern,
  GrpcMethod,
  MessagePattern,
  RpcException,
  Transport,
} from '@nestjs/microservices';
import { RateLimit, RateLimiterService } from '@weirgate/nestjs';
import { lastValueFrom } from 'rxjs';
import { freePort } from '../../../test/support/ports';
import { startRedis } from '../../../test/support/redis';
import { afterTest, limiting, moduleOf, perMinute, startApp, until } from './app';

class SignIn {
  canActivate(context) {
    const [data, rpcContext] = context.getArgs();
    if (!data.token) throw new RpcException('Unauthorized');
    rpcContext.user = { id: data.token };
    return true;
  }
}

@Controller()
class Worker {
  events = [];
  @MessagePattern({ cmd: 'sum' }) @RateLimit({ cost: ({ data }) => data.length }) sum(numbers) {
    return numbers.reduce((a, b) => a + b);
  }
  @MessagePattern('mine') @UseGuards(SignIn) @RateLimit(perMinute(1, { by: 'user' })) mine() {
    return 'ok';
  }
  @MessagePattern('job') @RateLimit({ algorithm: 'concurrency', limit: 1 }) job({ broken }) {
    if (broken) throw new RpcException('broken');
    return 'ok';
  }
  @EventPattern('logged') logged(entry) {
    this.events.push(entry);
  }
  @EventPattern('mail') @RateLimit(perMinute(1, { by: ({ data }) => data.to })) mail({ to }) {
    this.events.push(to);
  }
  @Get() @MessagePattern('both') @RateLimit(perMinute(2)) both() {
    return 'ok';
  }
}

const options = { policies: { api: perMinute(5) }, defaults: 'api' };

async function startMicroservice(controller, transport) {
  const root = moduleOf({ controllers: [controller], imports: [limiting(options)] });
  const app = await NestFactory.createMicroservice(root, {
    ...transport,
    logger: false,
    abortOnError: false,
  });
  afterTest(() => app.close());
  await app.listen();
  return app;
}

const hybrid = (hybridOptions) => async (controller, transport) => {
  const setUp = (app) => app.connectMicroservice(transport, hybridOptions) && app.startAllMicroservices();
  return (await startApp({ controllers: [controller], options, setUp })).app;
};

function connect(transport) {
  const client: any = ClientProxyFactory.create(transport);
  afterTest(() => client.close());
  return {
    client,
    ask: (pattern, data) => lastValueFrom(client.send(pattern, data)).catch((error) => error),
  };
}

describe.each([
  ['a microservice', startMicroservice],
  ['a hybrid app', hybrid({})],
  ['a hybrid app that inherits its config', hybrid({ inheritAppConfig: true })],
])('%s on TCP', (_name, startOn) => {
  async function start() {
    const transport = { transport: Transport.TCP, options: { host: '127.0.0.1', port: await freePort() } };
    return { app: await startOn(Worker, transport), ...connect(transport) };
  }

  it("charges each message once, by its peer's address, and refuses with an error", async () => {
    const { app, ask } = await start();
    expect(await ask({ cmd: 'sum' }, [1, 2, 3])).toBe(6);
    expect(await ask({ cmd: 'sum' }, [1, 2, 3])).toMatchObject({
      status: 'error',
      code: 'RATE_LIMITED',
      statusCode: 429,
      retryAfterMs: 12_000,
    });
    expect((await app.get(RateLimiterService).peek('api', { ip: '127.0.0.1' })).remaining).toBe(2);
  });

  it('counts messages that a guard rejects, and users apart whatever the payload claims', async () => {
    const { ask } = await start();
    const answers = [];
    for (const data of [{ token: 'a' }, { token: 'a', user: { id: 'c' } }, { token: 'b' }, {}, {}, {}]) {
      const answer = await ask('mine', data);
      answers.push(answer['violated-policies']?.[0] ?? answer.message ?? answer);
    }
    expect(answers).toEqual(['ok', 'RPC mine', 'ok', 'Unauthorized', 'Unauthorized', 'api']);
  });

  it('frees slots', async () => {
    const { ask } = await start();
    expect([await ask('job', {}), await ask('job', { broken: true }), await ask('job', {})]).toMatchObject([
      'ok',
      { message: 'broken' },
      'ok',
    ]);
  });

  it('limits a method that is a route too', async () => {
    const { ask } = await start();
    expect([await ask('both', {}), await ask('both', {}), await ask('both', {})]).toMatchObject([
      'ok',
      'ok',
      { statusCode: 429 },
    ]);
  });

  it('drops an event only under a limit that it asks for', async () => {
    const { app, client } = await start();
    const { events } = app.get(Worker);
    for (const to of ['a', 'a', 'b']) await lastValueFrom(client.emit('mail', { to }));
    for (let entry = 1; entry <= 7; entry++) await lastValueFrom(client.emit('logged', entry));
    await until(() => events.includes(7) && events.includes('b'));
    expect(events.sort()).toEqual([1, 2, 3, 4, 5, 6, 7, 'a', 'b']);
  });
});

it('limits messages from a broker, which have no address', async () => {
  const redis = await startRedis();
  afterTest(() => redis.stop());
  const transport = { transport: Transport.REDIS, options: { host: '127.0.0.1', port: redis.port } };
  await startMicroservice(Worker, transport);
  const { ask } = connect(transport);
  expect([await ask({ cmd: 'sum' }, [1, 2, 3]), await ask({ cmd: 'sum' }, [1, 2, 3])]).toMatchObject([
    6,
    { statusCode: 429 },
  ]);
});

it('refuses a gRPC call with RESOURCE_EXHAUSTED', async () => {
  @Controller()
  class Greeter {
    @GrpcMethod('Greeter', 'Greet') @RateLimit({ cost: 3 }) greet({ text }) {
      return { text };
    }
  }
  const grpc = {
    url: `127.0.0.1:${await freePort()}`,
    package: 'greeting',
    protoPath: join(__dirname, 'greeter.proto'),
  };
  const transport = {
    transport: Transport.GRPC,
    options: { ...grpc, channelOptions: { 'grpc.enable_http_proxy': 0 } },
  };
  const app = await startMicroservice(Greeter, transport);
  const greeter = connect(transport).client.getService('Greeter');
  expect(await lastValueFrom(greeter.greet({ text: 'hello' }))).toEqual({ text: 'hello' });
  await expect(lastValueFrom(greeter.greet({ text: 'hello' }))).rejects.toMatchObject({ code: 8 });
  expect((await app.get(RateLimiterService).peek('api', { ip: '127.0.0.1' })).remaining).toBe(2);
});
