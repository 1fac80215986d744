import { simulate, trafficFor, VARIANT_NAMES, VARIANTS, type SimulatedRequest } from '../../src/simulator';
import { weirgate } from '../run-command';

/** Names that would be code, a comment's end or a key's tag if any exporter wrote them as they are. */
export const AWKWARD_NAMES = [
  `it's "api" \\`,
  '${process.exit(7)}`*/',
  'a; } server { # $host',
  "'$(echo x)' ]] {tag}",
];

export const everyVariant = (numbers) =>
  VARIANT_NAMES.map(
    (variant) => [variant, { name: 'api', policy: VARIANTS[variant].policy(numbers) }] as const,
  );

export function trace(subject, traffic) {
  const requests: SimulatedRequest[] = [];
  const summary = simulate(subject, trafficFor(subject, traffic), (request) => requests.push(request));
  return { summary, requests };
}

export const isAdmitted = ({ outcome }) => outcome === 'served' || outcome === 'queued';

/** What the simulation says of `count` requests in the same millisecond. */
export const allAtOnce = (subject, count: number) =>
  trace(subject, { pattern: 'scraper', perSecond: count * 1000, durationMs: 1 }).summary;

export async function exported(...args: string[]): Promise<string> {
  const { code, stdout, stderr } = await weirgate(['export', ...args]);
  if (code !== 0) throw new Error(stderr);
  return stdout;
}
