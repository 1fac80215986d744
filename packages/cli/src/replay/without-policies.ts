import type { Setup } from '../setup';
import { formatNumber } from '../terminal/text';
import { keyOf, type Kind, nameOf } from './clients';
import { createPeaks, MAX_SAMPLED_CLIENTS, windowPeak } from './peaks';
import { peakHistogram, spansOf, suggestLimit } from './suggest';
import { replayTraffic, type TrafficOptions } from './traffic';

export interface SurveyOptions extends TrafficOptions {
  readonly by: Kind | 'ip' | 'client';
  readonly windowMs: number;
  readonly headroom: number;
}

/** Measures each client's peak rate, and suggests a limit. */
export async function surveyTraffic(setup: Setup, options: SurveyOptions) {
  const { by, windowMs, headroom } = options;
  const sources = by === 'client' ? (['apiKey', 'user'] as const) : [by];
  const spansMs = spansOf(windowMs);
  const peaks = createPeaks(spansMs, options.top);
  const { summary, notes, seen } = await replayTraffic(setup, options, ({ client, timeMs }) => {
    peaks.count(nameOf(keyOf(client, sources)), timeMs);
    return false;
  });

  const { highest, sample, sampleEvery } = peaks.finish();
  if (sample.length === 0) {
    throw new Error('No limit can be suggested: every request in the log is a health check or malformed.');
  }
  const { suggestion, clientsAtRisk, p50, p99 } = suggestLimit(sample, windowMs, headroom);
  if (!sources.some((source) => source === 'ip' || seen.has(source))) {
    notes.unshift(
      `The log names no ${sources.join(' or ')}, so addresses were counted. See --user-field and the like.`,
    );
  }
  if (sample.length < 100) {
    notes.unshift(
      'With under 100 clients the 99th percentile is the busiest one. Check that it is not abuse.',
    );
  }
  if (sampleEvery > 1) {
    const most = formatNumber(MAX_SAMPLED_CLIENTS);
    notes.push(
      `Past ${most} clients, their number and percentiles come from 1 in ${sampleEvery}. Highest peaks are exact.`,
    );
  }
  const { timeline, ...totals } = summary;
  return {
    ...totals,
    keys: sample.length * sampleEvery,
    peaks: { windowMs, burstMs: spansMs[0], p50, p99, max: windowPeak(highest[0]) },
    suggestion: { ...suggestion, by },
    headroom,
    clientsAtRisk: clientsAtRisk * sampleEvery,
    clients: highest.map((client) => ({
      client: client.client,
      requests: client.requests,
      peak: windowPeak(client),
      burst: client.peaks[0],
      peakAt: new Date(client.peakAtMs).toISOString(),
    })),
    notes,
    histogram: peakHistogram(sample, sampleEvery),
    timeline,
  };
}

export type Survey = Awaited<ReturnType<typeof surveyTraffic>>;
