// Puts a replay's results into words, tables and charts.
import type { Chart, Report, Section } from '../report/types';
import { formatDuration, formatNumber, formatShare, plural } from '../terminal/text';
import type { PolicyReplay } from './with-policies';
import type { Survey } from './without-policies';

type Result = PolicyReplay | Survey;

const WORST_PERIODS = 5;

const shortTime = (isoTime: string) => isoTime.slice(0, 19).replace('T', ' ');
const limitName = ({ policy, shadow }: { policy: string; shadow: boolean }) =>
  shadow ? `${policy} (shadow)` : policy;

/** Nothing for a table without rows. */
const tableSection = (title: string, head: string[], rows: (string | number)[][]): Section[] =>
  rows.length > 0 ? [{ title, table: { head, rows } }] : [];

/** Leaves out the figures that are 0. */
const anyOf = (counts: Record<string, number>) =>
  Object.entries(counts).flatMap(([label, count]) =>
    count > 0 ? [{ label, value: formatNumber(count) }] : [],
  );

function subtitleOf({ files, from, to }: Result): string {
  const logs = files.length > 3 ? plural(files.length, 'log') : files.join(', ');
  return `${logs}, from ${shortTime(from)} to ${shortTime(to)} UTC`;
}

function closingSections({ unreadable, unreadableSamples, notes }: Result): Section[] {
  const samples = unreadableSamples.flatMap(({ file, line, problem, text }) => [
    `${file}:${line}: ${problem}`,
    `  ${text}`,
  ]);
  const title = `${plural(unreadable, 'line')} could not be read`;
  return [
    ...(unreadable > 0 ? [{ title, text: samples }] : []),
    ...(notes.length > 0 ? [{ title: 'Notes', text: notes }] : []),
  ];
}

function timelineChart({ timeline: { stepMs, slices }, refused }: Result): Chart {
  const byStart = new Map(slices.map((slice) => [Date.parse(slice.start), slice]));
  const firstMs = Date.parse(slices[0].start);
  const length = (Date.parse(slices.at(-1)!.start) - firstMs) / stepMs + 1;
  const startsMs = Array.from({ length }, (_, index) => firstMs + index * stepMs);
  const valuesOf = (count: 'requests' | 'refused') =>
    startsMs.map((startMs) => byStart.get(startMs)?.[count] ?? 0);
  return {
    title: `Requests per ${formatDuration(stepMs)}`,
    xLabel: 'UTC',
    x: startsMs.map((startMs) => startMs / 1000),
    series: [
      { label: 'Requests', tone: 'calm', values: valuesOf('requests') },
      ...(refused > 0 ? [{ label: 'Refused', tone: 'alert' as const, values: valuesOf('refused') }] : []),
    ],
  };
}

function refusalSections({ limits, clients, routes, timeline, requests }: PolicyReplay): Section[] {
  const worstPeriods = timeline.slices
    .filter(({ refused }) => refused > 0)
    .sort((a, b) => b.refused - a.refused)
    .slice(0, WORST_PERIODS);
  const counts = (row: { requests: number; refused: number }) => [
    row.requests,
    row.refused,
    formatShare(row.refused, row.requests),
  ];
  return [
    ...tableSection(
      'By which limit',
      ['Limit', 'Reason', 'Refused', 'Of all'],
      limits.map((row) => [limitName(row), row.reason, row.refused, formatShare(row.refused, requests)]),
    ),
    ...tableSection(
      'Who',
      ['Client', 'Limit', 'Refused', 'Mostly on', 'First', 'Last'],
      clients.map((row) => [
        row.client,
        limitName(row),
        row.refused,
        row.route,
        shortTime(row.first),
        shortTime(row.last),
      ]),
    ),
    ...tableSection(
      'On which route',
      ['Route', 'Requests', 'Refused', 'Share'],
      routes.filter(({ refused }) => refused > 0).map((row) => [row.route, ...counts(row)]),
    ),
    ...tableSection(
      'When',
      [`${formatDuration(timeline.stepMs)} from`, 'Requests', 'Refused', 'Share'],
      worstPeriods.map((row) => [shortTime(row.start), ...counts(row)]),
    ),
  ];
}

export function describeReplay(result: PolicyReplay): Report {
  const { requests, refused, wouldRefuse, delayed } = result;
  const verdict = `${formatNumber(refused)} of ${plural(requests, 'request')} would have been refused`;
  const inShadow = wouldRefuse > 0 ? `, and ${formatNumber(wouldRefuse)} more by shadow policies` : '';
  const stages = result.stages.map((stage) => stage.join(' + ')).join(', then ') || 'no policy';
  return {
    title: 'Weirgate replay',
    headline: `${verdict} (${formatShare(refused, requests)})${inShadow}`,
    subtitle: `${subtitleOf(result)}, through ${stages}`,
    figures: [
      { label: 'Allowed', value: formatNumber(result.allowed) },
      { label: 'Refused', value: formatNumber(refused) },
      ...anyOf({
        'Clients refused': result.refusedClients,
        Queued: delayed,
        Exempt: result.exempt,
        Malformed: result.malformed,
      }),
      ...(delayed > 0
        ? [{ label: 'Longest wait', value: `${formatNumber(result.longestDelayMs / 1000)}s` }]
        : []),
    ],
    charts: [timelineChart(result)],
    sections: [...refusalSections(result), ...closingSections(result)],
  };
}

function suggestionSection({ suggestion, headroom, clientsAtRisk, keys }: Survey): Section {
  const risk = clientsAtRisk > 0 ? `It may refuse ${formatNumber(clientsAtRisk)}` : 'It refuses none';
  const fields = Object.entries(suggestion).map(([name, value]) => `    ${name}: ${value}`);
  return {
    title: 'Suggested limit',
    text: [
      `A token bucket with ${headroom} times what 99% of clients needed. ${risk} of ${plural(keys, 'client')}.`,
      'Save it as limits.yaml, and replay with --config limits.yaml to see who.',
    ],
    code: ['policies:', '  api:', ...fields].join('\n'),
  };
}

export function describeSurvey(result: Survey): Report {
  const { peaks, histogram, suggestion } = result;
  const { window } = suggestion;
  return {
    title: 'Weirgate traffic survey',
    headline: `99% of clients peak at no more than ${plural(peaks.p99, 'request')} in ${window}`,
    subtitle: subtitleOf(result),
    figures: anyOf({
      Requests: result.requests,
      Clients: result.keys,
      'p50 peak': peaks.p50,
      'p99 peak': peaks.p99,
      'Highest peak': peaks.max,
      Exempt: result.exempt,
      Malformed: result.malformed,
    }),
    charts: [
      timelineChart(result),
      {
        title: `Clients by their peak in ${window}`,
        xLabel: 'Peak',
        x: histogram.map(({ upTo }) => (upTo <= 2 ? `${upTo}` : `${upTo / 2 + 1}-${upTo}`)),
        series: [{ label: 'Clients', tone: 'calm', values: histogram.map(({ clients }) => clients) }],
      },
    ],
    sections: [
      suggestionSection(result),
      ...tableSection(
        'Highest peaks',
        ['Client', `Most in ${window}`, `Most in ${formatDuration(peaks.burstMs)}`, 'Requests', 'Peaked at'],
        result.clients.map((row) => [row.client, row.peak, row.burst, row.requests, shortTime(row.peakAt)]),
      ),
      ...closingSections(result),
    ],
  };
}
