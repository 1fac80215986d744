// Projects outside the checkout, set up with the commands that a user would type.
import { execFile, execFileSync } from 'node:child_process';
import { cpSync, existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join, resolve } from 'node:path';
import { freePort } from '../support/ports';
import { startServer } from '../support/processes';

export const root = resolve(__dirname, '../..');

jest.setTimeout(900_000);
const scratch = mkdtempSync(join(tmpdir(), 'weirgate-package-'));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

export const newFolder = () => mkdtempSync(join(scratch, 'project-'));

/** A user's shell: nothing from jest, and none of the checkout's tools on PATH. */
const env = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(
      ([name]) => !/^(NODE_ENV|JEST_|REDIS_URL|npm_(lifecycle|package))/.test(name),
    ),
  ),
  PATH: process.env
    .PATH!.split(delimiter)
    .filter((folder) => !folder.includes('node_modules'))
    .join(delimiter),
  npm_config_audit: 'false',
  npm_config_fund: 'false',
  npm_config_prefer_offline: 'true',
};

/** Resolves to stdout. A failure's message holds everything that the command printed. */
export function run(cwd: string, program: string, ...args: string[]): Promise<string> {
  return new Promise((resolve, reject) => {
    execFile(program, args, { cwd, env, maxBuffer: 2 ** 26 }, (error, stdout) => {
      if (error) reject(Object.assign(new Error(`${error.message}\n${stdout}`), { stdout }));
      else resolve(stdout);
    });
  });
}

/** The built checkout's tarballs, by package name. */
export async function pack(...folders: string[]): Promise<Record<string, string>> {
  const destination = newFolder();
  const paths = folders.map((folder) => join(root, folder));
  const json = await run(destination, 'npm', 'pack', '--ignore-scripts', '--json', ...paths);
  return Object.fromEntries(
    JSON.parse(json).map(({ name, filename }: any) => [name, join(destination, filename)]),
  );
}

export async function newProject(...packages: string[]): Promise<string> {
  const project = newFolder();
  writeFileSync(join(project, 'package.json'), '{ "private": true }');
  await run(project, 'npm', 'install', ...packages);
  return project;
}

/** Copies what a clone would hold of a folder, with the edits that are not committed yet. */
export function copyOut(folder: string): string {
  const copy = newFolder();
  const source = join(root, folder);
  const args = ['ls-files', '-z', '--cached', '--others', '--exclude-standard'];
  for (const file of execFileSync('git', args, { cwd: source, encoding: 'utf8' }).split('\0')) {
    if (file && existsSync(join(source, file))) cpSync(join(source, file), join(copy, file));
  }
  return copy;
}

/** Runs `npm start`, then the curl lines that it prints. Then it stops npm as a supervisor would. */
export async function startAndFollowHints(project: string) {
  const port = await freePort();
  const server = await startServer('npm', ['start'], {
    cwd: project,
    env: { ...env, PORT: String(port) },
    ready: /Stop with Ctrl-C/,
    startTimeoutMs: 600_000,
  });
  try {
    const hints = server.output().match(/^ +(for .*)?curl .*$/gm) ?? [];
    const shown = await run(project, 'sh', '-c', hints.join('\n'));
    const statuses = [...shown.matchAll(/^(?:HTTP\/1\.1 )?(\d{3})\b/gm)].map(([, status]) => Number(status));
    process.kill(server.pid, 'SIGTERM');
    return { statuses, exitCode: await server.exited };
  } finally {
    await server.stop();
  }
}
