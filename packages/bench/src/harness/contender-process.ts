// The child's side of `contest.ts`. A failure ends the process, and with it the run.
import type { Steps } from './contest';

let steps: Steps;

async function answer(message: { module?: string; settings?: object; step?: string }): Promise<void> {
  if (message.step !== undefined) return void process.send!(await steps[message.step]());
  const { setUp } = (await import(`../contenders/${message.module}.js`)) as {
    setUp: (settings: unknown) => Promise<Steps>;
  };
  steps = await setUp(message.settings);
  process.send!({});
}

process.on('message', (message) => void answer(message as object));
process.on('disconnect', () => process.exit());
