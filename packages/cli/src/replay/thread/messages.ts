// Requests cross between threads as numbers. A client or a target is spelled out once, and then sent by its index.
import type { ParsedChunk } from '../../logs/parse-chunk';
import { type Client, clientOf } from '../clients';
import { type LogFacts, noRequests, type Requests } from '../requests';
import { EXEMPT, MALFORMED, NO_PATH, type Target } from '../targets';

const NUMBERS_PER_REQUEST = 4;
const MAX_INDEXED = 100_000;
/** These are told apart by identity, so each thread uses its own. */
const ALWAYS_INDEXED = [EXEMPT, MALFORMED, NO_PATH];

export interface PackedChunk extends Omit<ParsedChunk<Requests>, 'rows'> {
  /** Whether earlier chunks' indices are void. */
  readonly afresh: boolean;
  /** The clients and targets that take the next indices, as JSON, which is read faster than a structured clone. */
  readonly introduced: string;
  readonly numbers: Float64Array;
}

export type Question = { bytes: Uint8Array; chunk: number } | 'facts';
/** The thread says when it is ready, and then answers each question in turn. */
export type Answer = 'ready' | PackedChunk | LogFacts;

/** JSON writes a missing one as null. */
type Text = string | null | undefined;
type Spelled = Target | [ip: string, user: Text, apiKey: Text, tenant: Text, plan: Text, listed: Text];

function spell(subject: Client | Target): Spelled {
  if (!('ip' in subject)) return subject;
  const { ip, user, apiKey, tenant, plan, listed } = subject;
  return [ip.id, user?.id, apiKey?.id, tenant?.id, plan, listed];
}

function read(spelled: Spelled): Client | Target {
  if (!Array.isArray(spelled)) return { name: spelled.name, route: spelled.route, index: 0 };
  const [ip, user, apiKey, tenant, plan, listed] = spelled.map((text) => text ?? undefined);
  return clientOf(ip!, { user, apiKey, tenant, plan }, listed as Client['listed']);
}

export function createPacker(maxIndexed = MAX_INDEXED) {
  let sent: (Client | Target)[] | undefined;
  return ({ rows, ...counts }: ParsedChunk<Requests>): PackedChunk => {
    const afresh = sent === undefined || sent.length > maxIndexed;
    const subjects = (sent = afresh ? [...ALWAYS_INDEXED] : sent!);
    const known = subjects.length;
    const indexOf = (subject: Client | Target) =>
      subjects[subject.index] === subject ? subject.index : (subject.index = subjects.push(subject) - 1);

    const numbers = new Float64Array(rows.timesMs.length * NUMBERS_PER_REQUEST);
    for (let row = 0, at = 0; at < numbers.length; row++) {
      numbers[at++] = rows.timesMs[row];
      numbers[at++] = rows.statuses[row];
      numbers[at++] = indexOf(rows.clients[row]);
      numbers[at++] = indexOf(rows.targets[row]);
    }
    return { ...counts, afresh, introduced: JSON.stringify(subjects.slice(known).map(spell)), numbers };
  };
}

/** It must get chunks in the order in which they were packed. */
export function createUnpacker() {
  let subjects: (Client | Target)[] = [];
  return ({ afresh, introduced, numbers, ...counts }: PackedChunk): ParsedChunk<Requests> => {
    if (afresh) subjects = [...ALWAYS_INDEXED];
    for (const spelled of JSON.parse(introduced) as Spelled[]) subjects.push(read(spelled));
    const rows = noRequests();
    for (let at = 0; at < numbers.length;) {
      rows.timesMs.push(numbers[at++]);
      rows.statuses.push(numbers[at++]);
      rows.clients.push(subjects[numbers[at++]] as Client);
      rows.targets.push(subjects[numbers[at++]] as Target);
    }
    return { ...counts, rows };
  };
}
