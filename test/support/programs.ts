import { existsSync, mkdirSync, mkdtempSync, rmSync, symlinkSync } from 'node:fs';
import { basename, delimiter, join, resolve } from 'node:path';
import { fetchFromConda, fetchFromDebian, isProgram, postgresFolders } from './program-sources';

interface Source {
  /** The conda-forge package. */
  conda?: string;
  /** The Debian packages. */
  debian?: string[];
  /** Set for a pinned server: its file has the usual name, so the one on PATH would be the wrong version. */
  pinnedFile?: string;
}

const redis = { conda: 'redis-server', debian: ['redis-server', 'redis-tools'] };
const postgres = { conda: 'postgresql', debian: ['postgresql'] };

const SOURCES = {
  'redis-server': redis,
  'redis-cli': redis,
  'redis-6.2': { conda: 'redis-server=6.2', pinnedFile: 'redis-server' },
  'redis-newest': { conda: 'redis-server=8.8', pinnedFile: 'redis-server' },
  valkey: { conda: 'valkey-server=9.1', pinnedFile: 'valkey-server' },
  nginx: { conda: 'nginx', debian: ['nginx'] },
  chromium: { debian: ['chromium'] },
  promtool: { debian: ['prometheus'] },
  'docker-compose': { conda: 'docker-compose' },
  postgres,
  initdb: postgres,
  pg_ctl: postgres,
  pg_isready: postgres,
  createdb: postgres,
  psql: postgres,
} satisfies Record<string, Source>;

export type ProgramName = keyof typeof SOURCES;

export const isProgramName = (name: string): name is ProgramName => Object.hasOwn(SOURCES, name);

/**
 * The path of a program that a test needs: the one named by its variable (`REDIS_SERVER_BIN`,
 * `REDIS_6_2_BIN`, `NGINX_BIN`...), else one that is installed, else one fetched into `.cache/programs`.
 * If there is none, it throws with the command that installs it.
 */
export function findProgram(name: ProgramName, cache = resolve(__dirname, '../../.cache/programs')): string {
  if (!isProgramName(name)) {
    throw new Error(`Unknown program "${String(name)}". Known: ${Object.keys(SOURCES).join(', ')}.`);
  }
  const { conda, debian, pinnedFile }: Source = SOURCES[name];
  const file = pinnedFile ?? name;

  const variable = `${name.toUpperCase().replace(/\W/g, '_')}_BIN`;
  const named = process.env[variable];
  if (named) {
    if (isProgram(named)) return resolve(named);
    throw new Error(`${variable} is "${named}", which is not a program. Give its full path, or unset it.`);
  }

  const home = join(cache, pinnedFile ? name : (conda ?? name));
  const path = (process.env.PATH ?? '').split(delimiter).filter(Boolean);
  // Debian keeps nginx and PostgreSQL's server programs off an ordinary user's PATH.
  const installed = pinnedFile ? [] : [...path, '/usr/sbin', ...postgresFolders('/')];
  const found = [...installed, join(home, 'bin')].map((folder) => resolve(folder, file)).find(isProgram);
  if (found) return found;

  const failures: string[] = [];
  const fetchers = [
    conda && ((folder: string) => fetchFromConda(conda, folder)),
    debian && ((folder: string) => fetchFromDebian(debian, folder)),
  ];
  for (const fetch of fetchers) {
    if (!fetch) continue;
    try {
      return fetchOnce(fetch, home, file);
    } catch (error) {
      failures.push(`  ${(error as Error).message.trim()}`);
    }
  }
  throw new Error(
    [
      `The tests need ${name}, and could neither find nor fetch it. Install it with:`,
      ...(debian ? [`  sudo apt-get install ${debian.join(' ')}`] : []),
      ...(conda ? [`  micromamba create -y -p ${home} -c conda-forge ${conda}`] : []),
      `or set ${variable} to its path. What was tried:`,
      ...failures,
    ].join('\n'),
  );
}

/**
 * Workers that ask at the same time each fetch into a folder of their own, and the first to finish links it
 * into place. So none sees half an install, and a killed run leaves no lock behind.
 */
function fetchOnce(fetch: (folder: string) => void, home: string, file: string): string {
  mkdirSync(resolve(home, '..'), { recursive: true });
  const folder = mkdtempSync(`${home}-`);
  const program = join(home, 'bin', file);
  try {
    fetch(folder);
    if (!isProgram(join(folder, 'prefix/bin', file))) throw new Error(`The package holds no ${file}.`);
    symlinkSync(join(basename(folder), 'prefix'), home);
  } catch (error) {
    rmSync(folder, { recursive: true, force: true });
    if (!existsSync(program)) throw error;
  }
  return program;
}
