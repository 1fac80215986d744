import { formatDuration, formatNumber } from '../terminal/text';

/** Beyond this many clients the percentiles come from an even sample of them. */
export const MAX_SAMPLED_CLIENTS = 100_000;
const MAX_REQUESTS_IN_WINDOW = 10_000_000;

export interface ClientPeaks {
  readonly client: string;
  requests: number;
  /** For each span, the requests in it now, then the most there have been. */
  readonly counts: number[];
  readonly peaks: number[];
  /** When the peak of the whole window was reached. */
  peakAtMs: number;
}

/** FNV-1a with a final mix: the same clients are sampled on every run. */
function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index++)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return Math.imul(hash ^ (hash >>> 15), 0x2c1b3c6d) >>> 12;
}

export const windowPeak = ({ peaks }: ClientPeaks): number => peaks[peaks.length - 1];

/**
 * Each client's most requests in any stretch as long as each of `spansMs`, of which the last is the longest.
 * The `top` highest peaks are always exact. Times never go back.
 */
export function createPeaks(spansMs: readonly number[], top: number, maxSampled = MAX_SAMPLED_CLIENTS) {
  const last = spansMs.length - 1;
  const clients = new Map<string, ClientPeaks>();
  // One queue of everyone's recent requests; each span has its own tail in it.
  const times: number[] = [];
  const owners: ClientPeaks['counts'][] = [];
  let tails = spansMs.map(() => 0);
  let sampleEvery = 1;
  let pruneAtSize = maxSampled;

  const inSample = ({ client }: ClientPeaks) => hashOf(client) % sampleEvery === 0;
  const sample = () => [...clients.values()].filter(inSample);
  const highest = () =>
    [...clients.values()]
      .sort((a, b) => windowPeak(b) - windowPeak(a) || b.requests - a.requests)
      .slice(0, top);

  /** Forgets idle clients that are neither in the sample nor among the highest. */
  function prune(): void {
    if (sample().length >= maxSampled) sampleEvery *= 2;
    const kept = new Set(highest());
    for (const [name, client] of clients) {
      if (client.counts[last] === 0 && !inSample(client) && !kept.has(client)) clients.delete(name);
    }
    pruneAtSize = Math.max(maxSampled, 1.5 * clients.size);
  }

  function dropExpired(): void {
    const expired = tails[last];
    times.splice(0, expired);
    owners.splice(0, expired);
    tails = tails.map((tail) => tail - expired);
  }

  return {
    count(name: string, timeMs: number): void {
      let client = clients.get(name);
      if (client === undefined) {
        if (clients.size >= pruneAtSize) prune();
        client = {
          client: name,
          requests: 0,
          counts: spansMs.map(() => 0),
          peaks: spansMs.map(() => 0),
          peakAtMs: 0,
        };
        clients.set(name, client);
      }
      client.requests++;
      times.push(timeMs);
      owners.push(client.counts);
      for (let span = 0; span <= last; span++) {
        while (times[tails[span]] <= timeMs - spansMs[span]) owners[tails[span]++][span]--;
        if (++client.counts[span] <= client.peaks[span]) continue;
        client.peaks[span]++;
        if (span === last) client.peakAtMs = timeMs;
      }
      if (tails[last] > 4096 && tails[last] * 2 > times.length) dropExpired();
      if (times.length - tails[last] > MAX_REQUESTS_IN_WINDOW) {
        const most = formatNumber(MAX_REQUESTS_IN_WINDOW);
        throw new Error(
          `Over ${most} requests fall within ${formatDuration(spansMs[last])}. Use a shorter --window.`,
        );
      }
    },

    /** `sample` holds one client in `sampleEvery`, each with its whole history. */
    finish: () => ({ highest: highest(), sample: sample(), sampleEvery }),
  };
}
