import { join } from 'node:path';
import { expectLimited, express, nest } from './consumers';
import { copyOut, newProject, run, startAndFollowHints } from './projects';

async function freshClone(): Promise<string> {
  const clone = copyOut('.');
  const git = (...args: string[]) => run(clone, 'git', '-c', 'user.name=test', '-c', 'user.email=', ...args);
  await git('init');
  await git('add', '.');
  await git('commit', '--no-gpg-sign', '--no-verify', '-m', 'Snapshot');
  return clone;
}

test.concurrent('npm start needs no earlier command, and its curl lines show 200 and then 429', async () => {
  const clone = await freshClone();
  const { statuses, exitCode } = await startAndFollowHints(clone);
  expect(statuses[0]).toBe(200);
  expect(statuses).toContain(429);
  expect(exitCode).toBe(0);

  // From here on, an install and a build are both missing again; only the build's cache is left.
  await run(clone, 'git', 'clean', '-dfx', '--exclude=.turbo');
  await run(clone, 'npm', 'test', '--', 'examples/express-gateway');
  await run(clone, 'git', 'clean', '-dfx', '--exclude=.turbo', '--exclude=node_modules');
  const [{ files }] = JSON.parse(
    await run(join(clone, 'packages/express'), 'npm', 'pack', '--dry-run', '--json'),
  );
  expect(files).toContainEqual(expect.objectContaining({ path: 'dist/index.js' }));
  expect(await run(clone, 'git', 'status', '--porcelain')).toBe('');
});

test.concurrent('installed from a git URL, it limits Express 5 and Nest 12', async () => {
  const project = await newProject(`git+file://${await freshClone()}`, ...express(5), ...nest(12));
  await expectLimited(project, ['express', 'nestjs']);
});
