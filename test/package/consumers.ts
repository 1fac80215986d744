import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { run } from './projects';

export const express = (major: number) => [`express@${major}`, `@types/express@${major}`, '@types/node@20'];

export const nest = (major: number) => [
  ...['common', 'core', 'platform-express'].map((name) => `@nestjs/${name}@${major}`),
  'reflect-metadata',
  'rxjs',
  '@types/node@20',
];

/** Compiles with the project's own TypeScript if it has one. Other libraries' faults are not counted. */
async function compile(project: string, files: string[], options: object) {
  const compilerOptions = {
    target: 'es2022',
    strict: true,
    esModuleInterop: true,
    experimentalDecorators: true,
    emitDecoratorMetadata: true,
    types: ['node'],
    ...options,
  };
  writeFileSync(join(project, 'tsconfig.json'), JSON.stringify({ compilerOptions, files }));
  const own = join(project, 'node_modules/typescript/bin/tsc');
  const tsc = existsSync(own) ? own : require.resolve('typescript/bin/tsc');
  const output: string = await run(project, 'node', tsc).catch((error) => error.stdout || error.message);
  const errors = output
    .split(/\n(?! )/)
    .filter((line) => line && !/^node_modules\/(?!@?weirgate)/.test(line));
  expect(errors).toEqual([]);
}

interface Options {
  /** Import from `@weirgate/*` instead of the root package. */
  scoped?: boolean;
  /** Build the CommonJS app as a Nest 10 project does, with resolution that ignores `exports`. */
  oldResolution?: boolean;
}

/** Type-checks and runs each of `apps/` as CommonJS and as an ES module. */
export async function expectLimited(
  project: string,
  apps: string[],
  { scoped, oldResolution }: Options = {},
) {
  const write = (extension: string) =>
    apps.map((app) => {
      let source = readFileSync(join(__dirname, 'apps', `${app}.ts`), 'utf8');
      if (scoped)
        source = source
          .replace(/'weirgate(\/config)?'/g, "'@weirgate/core$1'")
          .replace("'weirgate/", "'@weirgate/");
      writeFileSync(join(project, `${app}-app.${extension}`), source);
      return `${app}-app.${extension}`;
    });
  const [commonjs, esm] = [write(oldResolution ? 'ts' : 'cts'), write('mts')];
  if (oldResolution) await compile(project, commonjs, { module: 'commonjs', moduleResolution: 'node10' });
  await compile(project, oldResolution ? esm : [...commonjs, ...esm], { module: 'nodenext' });

  for (const file of [...commonjs, ...esm]) {
    const seen = JSON.parse(await run(project, 'node', file.replace(/ts$/, 'js')));
    expect({ file, ...seen }).toEqual({ file, statuses: [200, 200, 429], oneCore: true });
  }
}
