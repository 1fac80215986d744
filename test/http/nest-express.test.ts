import { ExpressAdapter } from '@nestjs/platform-express';
import { nestPlatform } from './apps/nest';
import { describeHttpBehaviour } from './behaviours';

describeHttpBehaviour(
  nestPlatform((trust) => {
    const adapter = new ExpressAdapter();
    if (trust !== undefined) adapter.set('trust proxy', trust);
    return adapter;
  }),
);
