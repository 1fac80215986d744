import type { Source } from '../logs/sources';
import type { Setup } from '../setup';
import { formatNumber, plural } from '../terminal/text';
import { mergeLogs } from './merge-logs';
import type { LoggedRequest, ParserOptions } from './requests';
import { EXEMPT, MALFORMED, NO_PATH } from './targets';
import { createSharedParser } from './thread/shared-parser';
import { createTimeline } from './timeline';

export interface TrafficOptions extends Omit<ParserOptions, 'config'> {
  readonly sources: Source[];
  readonly reorderMs: number;
  readonly onProgress: (bytes: number, lines: number) => void;
  /** The most rows in each table. */
  readonly top: number;
}

/** Gives `visit` every request in time order, and says what the logs were like. */
async function readRequests(
  { config }: Setup,
  options: TrafficOptions,
  visit: (request: LoggedRequest) => void,
) {
  const { sources, fields, mount } = options;
  const parser = createSharedParser({ config, fields, mount }, sources);
  try {
    const reading = await mergeLogs(sources, { ...options, parse: parser.parse, visit });
    return { reading, ...(await parser.facts()) };
  } finally {
    await parser.close();
  }
}

/** Gives `judge` each request that a limiter would have met, in time order. It returns whether it is refused. */
export async function replayTraffic(
  setup: Setup,
  options: TrafficOptions,
  judge: (request: LoggedRequest) => boolean,
) {
  const { clientIpHeader, trustProxy } = setup.config;
  const timeline = createTimeline();
  const counts = { requests: 0, refused: 0, exempt: 0, malformed: 0 };
  const had = { noPath: 0, noStatus: 0, status429: 0, fractions: false };

  const { reading, seen, unmatched, warnings } = await readRequests(setup, options, (request) => {
    const { timeMs, client, target, status } = request;
    let refused = false;
    if (target === MALFORMED) counts.malformed++;
    else if (target === EXEMPT || client.listed === 'allow') counts.exempt++;
    else refused = judge(request);
    counts.requests++;
    if (refused) counts.refused++;
    timeline.count(timeMs, refused);
    if (target === NO_PATH) had.noPath++;
    if (status === 0) had.noStatus++;
    if (status === 429) had.status429++;
    had.fractions ||= !Number.isInteger(timeMs / 1000);
  });

  const notes = [
    reading.late > 0 &&
      `${plural(reading.late, 'line')} came too late to be put in order, and went uncounted. Raise --reorder.`,
    had.noPath > 0 &&
      `${plural(had.noPath, 'line')} had no path, so no route or exemption applied. See --path-field.`,
    unmatched.length > 0 &&
      `No request matched ${unmatched.slice(0, 5).join(', ')}${unmatched.length > 5 ? ' and more' : ''}. ` +
        'If the routes lie below a prefix, pass it as --mount.',
    had.status429 > 0 &&
      `The log already has ${formatNumber(had.status429)} with status 429: these clients were reacting to another limit.`,
    !had.fractions &&
      'Times are whole seconds, so each second is replayed as one instant. Real bursts were no sharper.',
    seen.has('hostName') &&
      'Some clients are logged by host name. Each name counts as one address, on no list.',
    seen.has('forwardedFor') &&
      typeof trustProxy === 'number' &&
      trustProxy > 0 &&
      `The logged address counts as the first of ${plural(trustProxy, 'trusted hop')}. If the proxy itself wrote this ` +
        `log, pass --trust-proxy ${trustProxy - 1}.`,
    clientIpHeader !== undefined &&
      clientIpHeader !== 'x-forwarded-for' &&
      options.fields.forwarded === undefined &&
      `The server reads ${clientIpHeader}; the replay read X-Forwarded-For. In JSON, name the field with --forwarded-field.`,
    ...warnings.map(({ message }) => message.replaceAll('trustProxy', 'trustProxy or --trust-proxy')),
  ].filter((note) => typeof note === 'string');
  return {
    summary: { ...counts, ...reading, ...timeline.summary() },
    notes,
    seen,
    lacksStatus: had.noStatus > 0,
  };
}

export type Traffic = Awaited<ReturnType<typeof replayTraffic>>;
