import { scratchFolder, weirgate } from './run-command';

export const START_MS = Date.UTC(2026, 9, 10, 12);

export interface Hit {
  /** Seconds after `START_MS`. */
  at?: number;
  ip?: string;
  user?: string;
  request?: string;
  status?: number;
  forwardedFor?: string;
}

export function line({
  at = 0,
  ip = '203.0.113.1',
  user = '-',
  request = 'GET /',
  status = 200,
  forwardedFor,
}: Hit = {}) {
  const [, day, month, year, clock] = new Date(START_MS + at * 1000).toUTCString().split(' ');
  const last = forwardedFor === undefined ? '' : ` "${forwardedFor}"`;
  return `${ip} - ${user} [${day}/${month}/${year}:${clock} +0000] "${request} HTTP/1.1" ${status} 5 "-" "curl"${last}\n`;
}

export const repeat = (count: number, hit: Hit | ((index: number) => Hit) = {}) =>
  Array.from({ length: count }, (_, index) => line(typeof hit === 'function' ? hit(index) : hit)).join('');

export const perMinute = (limit: number, rest = {}) => ({
  algorithm: 'sliding-log',
  limit,
  window: '1m',
  ...rest,
});

/** Call once per test file. `replay` gives the JSON report of a log, under a config if there is one. */
export function replayTools() {
  const file = scratchFolder();
  const configArgs = (config?: object) =>
    config ? ['--config', file('limits.json', JSON.stringify(config))] : [];
  async function replay(log: string | Buffer, config?: object, ...args: string[]) {
    const { code, stdout, stderr } = await weirgate([
      'replay',
      file('access.log', log),
      '--json',
      ...configArgs(config),
      ...args,
    ]);
    expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
    return JSON.parse(stdout);
  }
  return { file, configArgs, replay };
}
