// Each fetcher leaves programs in <folder>/prefix/bin, needs no root, and writes nothing outside <folder>.
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, join } from 'node:path';

const FETCH_TIMEOUT_MS = 600_000;

export function isProgram(path: string): boolean {
  const stats = existsSync(path) && statSync(path);
  return stats && stats.isFile() && (stats.mode & 0o111) !== 0;
}

export const postgresFolders = (root: string) =>
  entriesOf(join(root, 'usr/lib/postgresql'))
    .reverse()
    .map((version) => join(version, 'bin'));

export function fetchFromConda(spec: string, folder: string): void {
  const downloads = join(folder, 'downloads');
  const settings = process.env.CONDARC ?? join(homedir(), '.condarc');
  const channel = ['--override-channels', '-c', 'conda-forge'];
  run('micromamba', ['create', '-y', '-q', '-r', downloads, '-p', join(folder, 'prefix'), ...channel, spec], {
    CONDA_PKGS_DIRS: downloads,
    XDG_CACHE_HOME: downloads,
    // micromamba keeps a list of installs in the home folder. The user's settings still apply.
    HOME: downloads,
    ...(existsSync(settings) && { CONDARC: settings }),
  });
  rmSync(downloads, { recursive: true, force: true });
}

/** Unpacks the packages, with whichever of their dependencies the system lacks. */
export function fetchFromDebian(packages: string[], folder: string): void {
  const downloads = join(folder, 'downloads');
  const archives = join(downloads, 'archives');
  const lists = join(downloads, 'lists');
  const root = join(folder, 'root');
  const bin = join(folder, 'prefix/bin');
  for (const path of [join(archives, 'partial'), join(lists, 'partial'), bin]) {
    mkdirSync(path, { recursive: true });
  }

  // Read last, this file also drops the system's hooks, which tidy the system's own folders.
  const settings = join(downloads, 'apt.conf');
  const lines = [
    `Dir::Cache "${downloads}";`,
    `Dir::State::Lists "${lists}";`,
    `Dir::State::extended_states "${join(downloads, 'states')}";`,
    'Debug::NoLocking "true";',
    '#clear APT::Update;',
  ];
  writeFileSync(settings, `${lines.join('\n')}\n`);
  const apt = (...args: string[]) => run('apt-get', ['-c', settings, '-qq', ...args]);
  apt('update');
  apt('install', '--download-only', '--reinstall', '--no-install-recommends', ...packages);
  for (const archive of entriesOf(archives).filter((path) => path.endsWith('.deb'))) {
    run('dpkg-deb', ['--extract', archive, root]);
  }
  rmSync(downloads, { recursive: true });

  const libraries = ['lib', 'usr/lib']
    .flatMap((path) => entriesOf(join(root, path)))
    .filter((path) => basename(path).includes('-linux-'))
    .flatMap((path) => [path, join(path, 'pulseaudio')]);
  // Later folders win: Debian's launchers in usr/bin look for these programs at their system paths.
  const folders = ['usr/bin', 'usr/sbin', 'usr/lib/chromium'].map((path) => join(root, path));
  for (const program of [...folders, ...postgresFolders(root)].flatMap(entriesOf).filter(isProgram)) {
    const launcher = `#!/bin/sh\nLD_LIBRARY_PATH=${quote(libraries.join(':'))} exec ${quote(program)} "$@"\n`;
    writeFileSync(join(bin, basename(program)), launcher, { mode: 0o755 });
  }
}

const entriesOf = (folder: string) =>
  existsSync(folder) ? readdirSync(folder).map((name) => join(folder, name)) : [];

const quote = (text: string) => `'${text.replaceAll("'", `'\\''`)}'`;

function run(program: string, args: string[], env: NodeJS.ProcessEnv = {}): void {
  execFileSync(program, args, { env: { ...process.env, ...env }, stdio: 'pipe', timeout: FETCH_TIMEOUT_MS });
}
