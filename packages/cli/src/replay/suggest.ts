import { formatDuration } from '../terminal/text';
import { type ClientPeaks, windowPeak } from './peaks';

/** The stretches in which peaks are measured: for a minute, 1, 5, 15, 30 and 60 seconds. */
export const spansOf = (windowMs: number): number[] =>
  [60, 12, 4, 2, 1].map((part) => Math.ceil(windowMs / part));

/** By nearest rank, so it is always some client's real figure. */
function percentile(sorted: Float64Array, percent: number): number {
  return sorted[Math.ceil((percent * sorted.length) / 100) - 1];
}

/** Up to a figure that a person would write: two significant digits. */
function roundUp(value: number): number {
  const step = 10 ** Math.max(0, Math.floor(Math.log10(value)) - 1);
  return Math.ceil(value / step - 1e-9) * step;
}

/**
 * A bucket of this size never refuses the client, if `limit` is at least its peak. A stretch between two spans
 * holds no more than the longer one's peak, and refills no less than the shorter one does.
 */
function capacityFor({ peaks }: ClientPeaks, spansMs: readonly number[], limit: number): number {
  const refillPerMs = limit / spansMs[spansMs.length - 1];
  return Math.max(...peaks.map((peak, span) => peak - Math.floor(refillPerMs * (spansMs[span - 1] ?? 0))));
}

/** A token bucket that passes 99% of the clients, with `headroom` times their needs. `clients` is not empty. */
export function suggestLimit(clients: readonly ClientPeaks[], windowMs: number, headroom: number) {
  const spansMs = spansOf(windowMs);
  const peaks = Float64Array.from(clients, windowPeak).sort();
  const p99 = percentile(peaks, 99);
  const limit = roundUp(p99 * headroom);
  const usual = clients.filter((client) => windowPeak(client) <= p99);
  const burst = usual.reduce((most, client) => Math.max(most, capacityFor(client, spansMs, limit)), 1);
  const capacity = roundUp(burst * headroom);
  const atRisk = clients.filter(
    (client) => windowPeak(client) > limit || capacityFor(client, spansMs, limit) > capacity,
  );
  return {
    p50: percentile(peaks, 50),
    p99,
    suggestion: { limit, window: formatDuration(windowMs), capacity },
    clientsAtRisk: atRisk.length,
  };
}

/** How many clients peak at 1, 2, 3 to 4, 5 to 8 and so on. */
export function peakHistogram(clients: readonly ClientPeaks[], sampleEvery: number) {
  const bins: { upTo: number; clients: number }[] = [];
  for (const client of clients) {
    const bin = Math.ceil(Math.log2(windowPeak(client)));
    while (bins.length <= bin) bins.push({ upTo: 2 ** bins.length, clients: 0 });
    bins[bin].clients += sampleEvery;
  }
  return bins;
}
