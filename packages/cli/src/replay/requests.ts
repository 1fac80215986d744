import type { Config } from '@weirgate/core/config';
import type { FieldNames } from '../logs/json-format';
import { chunkParser } from '../logs/parse-chunk';
import { createSetup } from '../setup';
import { type Client, createClients } from './clients';
import { createTargets, type Target } from './targets';

/** Plain data, so that a second thread can make a parser like the first one's. */
export interface ParserOptions {
  readonly config: Config;
  readonly fields: FieldNames;
  readonly mount: string | undefined;
}

export interface LoggedRequest {
  readonly timeMs: number;
  readonly client: Client;
  readonly target: Target;
  readonly status: number;
}

/** Requests by column. Many wait to be put in order, and an object for each would keep the collector busy. */
export interface Requests {
  readonly timesMs: number[];
  readonly clients: Client[];
  readonly targets: Target[];
  readonly statuses: number[];
}

export const noRequests = (): Requests => ({ timesMs: [], clients: [], targets: [], statuses: [] });

/** What a parser has learnt of the logs. */
export interface LogFacts {
  readonly seen: ReturnType<typeof createClients>['seen'];
  readonly unmatched: string[];
  /** `chunk` is the number of the one that drew the warning, or -1 for the config's own. */
  readonly warnings: { code: string; message: string; chunk: number }[];
}

/** Turns chunks of lines into requests, each with its client and target found. */
export function createRequestParser({ config, fields, mount }: ParserOptions) {
  const setup = createSetup(config);
  const clients = createClients(setup, fields.forwarded === undefined ? undefined : config.clientIpHeader);
  const targets = createTargets(setup, mount);
  const parse = chunkParser(fields, noRequests, (entry, requests) => {
    const client = clients.find(entry);
    if (typeof client === 'string') return client;
    requests.timesMs.push(entry.timeMs);
    requests.clients.push(client);
    requests.targets.push(targets.find(entry));
    requests.statuses.push(entry.status);
    return undefined;
  });
  const newWarnings = (chunk: number) => setup.warnings.splice(0).map((warning) => ({ ...warning, chunk }));
  const warnings = newWarnings(-1);
  return {
    parse(bytes: Uint8Array, chunk: number) {
      const parsed = parse(bytes);
      warnings.push(...newWarnings(chunk));
      return parsed;
    },
    facts: (): LogFacts => ({ seen: clients.seen, unmatched: targets.unmatched(), warnings }),
  };
}

/** What one parser would have learnt from the chunks of both, however they were shared out. */
export function mergeFacts(a: LogFacts, b: LogFacts): LogFacts {
  const warnings = [...a.warnings, ...b.warnings.filter(({ chunk }) => chunk >= 0)];
  return {
    seen: new Set([...a.seen, ...b.seen]),
    unmatched: a.unmatched.filter((pattern) => b.unmatched.includes(pattern)),
    warnings: warnings
      .filter(({ code, chunk }) => !warnings.some((other) => other.code === code && other.chunk < chunk))
      .sort((first, second) => first.chunk - second.chunk),
  };
}
