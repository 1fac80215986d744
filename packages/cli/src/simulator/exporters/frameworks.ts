import { compiledPolicyOf, type Subject } from '../subject';
import { comments, literal, type Setup } from './text';

/** What the app has still to supply. */
function reminders(subject: Subject): string {
  const { by = [] } = compiledPolicyOf(subject);
  const lines = [
    "This counts in one process. For a fleet, add `store: redisStore(url)` from 'weirgate/redis'.",
  ];
  if (by.includes('apiKey'))
    lines.push('Add `apiKey: { verify }`: a key is counted only once it is verified.');
  if (by.includes('tenant')) lines.push('Add `identify`, and return the `tenant` from it.');
  if (by.includes('user'))
    lines.push('The user is read from `req.user` or `req.auth`, once your authentication has run.');
  return comments('//', lines);
}

const limiterOptions = ({ name, policy, app }: Subject) => ({
  policies: { [name]: policy },
  ...app?.options,
});

/** The arguments of `limit(...)` and of `@RateLimit(...)`. */
function stageArguments({ name, cost = 1 }: Subject, routes?: object): string {
  if (cost === 1 && !routes) return literal(name);
  return `${literal(name)}, ${literal({ cost: cost === 1 ? undefined : cost, routes })}`;
}

export function expressSetup(subject: Subject): Setup {
  const text = `import express from 'express';
import { createRateLimit } from 'weirgate/express';

${reminders(subject)}const limit = createRateLimit(${literal(limiterOptions(subject))});

export const app = express();
app.use(limit(${stageArguments(subject, subject.app?.routes)}));
app.get('/', (_req, res) => res.send('ok'));
`;
  return { text, gaps: [] };
}

export function nestSetup(subject: Subject): Setup {
  const { name, app, cost = 1 } = subject;
  const everywhere = app?.list && { [app.list]: [name], routes: app.routes };
  const decorated = !everywhere || cost !== 1;
  const text = `import { Controller, Get, Module } from '@nestjs/common';
import { ${decorated ? 'RateLimit, ' : ''}RateLimitModule } from 'weirgate/nestjs';

@Controller()
${decorated ? `@RateLimit(${stageArguments(subject)})\n` : ''}export class AppController {
  @Get()
  home() {
    return 'ok';
  }
}

${reminders(subject)}@Module({
  imports: [
    RateLimitModule.forRoot(${literal({ ...limiterOptions(subject), ...everywhere }, '    ')}),
  ],
  controllers: [AppController],
})
export class AppModule {}
`;
  return { text, gaps: [] };
}
