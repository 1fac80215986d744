import type { Config } from '@weirgate/core/config';
import type { FieldNames } from '../logs/json-format';
import { readLogs } from '../logs/read-logs';
import type { Source } from '../logs/sources';
import { createSetup } from '../setup';
import { type Client, createClients } from './clients';
import { createTargets, type Target } from './targets';

export interface RequestOptions {
  readonly sources: Source[];
  readonly fields: FieldNames;
  readonly reorderMs: number;
  readonly mount: string | undefined;
  readonly onProgress: (bytes: number, lines: number) => void;
}

export interface LoggedRequest {
  readonly timeMs: number;
  readonly client: Client;
  readonly target: Target;
  readonly status: number;
}

/** Gives `visit` every request in time order, with its client and target found, and says what the logs were like. */
export async function readRequests(
  config: Config,
  options: RequestOptions,
  visit: (request: LoggedRequest) => void,
) {
  const setup = createSetup(config);
  const clients = createClients(
    setup,
    options.fields.forwarded === undefined ? undefined : config.clientIpHeader,
  );
  const targets = createTargets(setup, options.mount);
  const reading = await readLogs<LoggedRequest>(options.sources, {
    ...options,
    prepare(entry) {
      const client = clients.find(entry);
      if (typeof client === 'string') return client;
      return { timeMs: entry.timeMs, client, target: targets.find(entry), status: entry.status };
    },
    visit,
  });
  return { reading, seen: clients.seen, unmatched: targets.unmatched(), warnings: setup.warnings };
}

export type LogFacts = Awaited<ReturnType<typeof readRequests>>;
