import { copyOut, pack, run, startAndFollowHints } from './projects';

let tarball: string;
beforeAll(async () => {
  tarball = (await pack('.')).weirgate;
});

test.concurrent.each(['express-gateway', 'nestjs-api'])(
  '%s runs and tests itself when copied out',
  async (name) => {
    const project = copyOut(`examples/${name}`);
    await run(project, 'npm', 'install', tarball);
    const { statuses } = await startAndFollowHints(project);
    expect(statuses[0]).toBe(200);
    expect(statuses).toContain(429);
    await run(project, 'npm', 'test');
  },
);
