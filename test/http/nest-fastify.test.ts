import { FastifyAdapter } from '@nestjs/platform-fastify';
import { nestPlatform } from './apps/nest';
import { describeHttpBehaviour } from './behaviours';

describeHttpBehaviour(nestPlatform((trustProxy: any) => new FastifyAdapter({ trustProxy })));
