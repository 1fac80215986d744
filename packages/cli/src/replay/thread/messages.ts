// Requests cross between threads as numbers. A client or a target is spelled out once, and then sent by its index.
import type { Config } from '@weirgate/core/config';
import type { Client } from '../clients';
import type { LogFacts, LoggedRequest, RequestOptions } from '../requests';
import { EXEMPT, MALFORMED, NO_PATH, type Target } from '../targets';

const BATCH_REQUESTS = 4096;
const NUMBERS_PER_REQUEST = 4;
const MAX_INDEXED = 100_000;
/** These are told apart by identity, so each thread uses its own. */
const ALWAYS_INDEXED = [EXEMPT, MALFORMED, NO_PATH];

export interface Job extends Omit<RequestOptions, 'sources' | 'onProgress'> {
  readonly config: Config;
  readonly paths: string[];
  /** One shared integer: the batches that have been sent and not yet replayed. */
  readonly backlog: Int32Array;
}

export interface Batch {
  /** Whether earlier batches' indices are void. */
  readonly afresh: boolean;
  /** The clients and targets that take the next indices, as JSON, which is read faster than a structured clone. */
  readonly introduced: string;
  readonly numbers: Float64Array;
}

export type Message = { batch: Batch } | { progress: [bytes: number, lines: number] } | { facts: LogFacts };

export function createPacker(send: (batch: Batch) => void, maxIndexed = MAX_INDEXED) {
  const startIndices = () =>
    new Map<Client | Target, number>(ALWAYS_INDEXED.map((target, index) => [target, index]));
  const numbers = new Float64Array(BATCH_REQUESTS * NUMBERS_PER_REQUEST);
  let indices = startIndices();
  let introduced: (Client | Target)[] = [];
  let length = 0;
  let afresh = true;

  function indexOf(subject: Client | Target): number {
    const known = indices.get(subject);
    if (known !== undefined) return known;
    introduced.push(subject);
    return indices.set(subject, indices.size).size - 1;
  }

  function flush(): void {
    send({ afresh, introduced: JSON.stringify(introduced), numbers: numbers.slice(0, length) });
    [introduced, length, afresh] = [[], 0, indices.size > maxIndexed];
    if (afresh) indices = startIndices();
  }

  function add({ timeMs, status, client, target }: LoggedRequest): void {
    numbers[length++] = timeMs;
    numbers[length++] = status;
    numbers[length++] = indexOf(client);
    numbers[length++] = indexOf(target);
    if (length === numbers.length) flush();
  }

  return { add, flush };
}

export function createUnpacker(visit: (request: LoggedRequest) => void) {
  let subjects: (Client | Target)[] = [];
  return ({ afresh, introduced, numbers }: Batch): void => {
    if (afresh) subjects = [...ALWAYS_INDEXED];
    subjects.push(...(JSON.parse(introduced) as typeof subjects));
    for (let at = 0; at < numbers.length; at += NUMBERS_PER_REQUEST) {
      const client = subjects[numbers[at + 2]] as Client;
      visit({
        timeMs: numbers[at],
        client,
        target: subjects[numbers[at + 3]] as Target,
        status: numbers[at + 1],
      });
    }
  };
}
