// The table that `http` and `requests` share.
import { addedCpu, type Traffic } from '../harness/http-load';
import { median, OURS, printHead, printRow, short, withSpread } from '../harness/report';
import { entriesFor, EXPRESS_RATE_LIMIT, THROTTLER } from './peers';

const FLOOR = 'Headers alone';

export interface Work {
  framework: 'express' | 'nest' | 'nest-fastify';
  /** Also measures the least that any limiter could add. */
  floor?: boolean;
  [setting: string]: unknown;
}

/** Prints a head, and gives a function that measures and prints one row. Ours may be below 0, so it is a share. */
export function addedCpuTable(title: string, rounds: number) {
  const columns = [FLOOR, OURS, EXPRESS_RATE_LIMIT, THROTTLER];
  printHead(title, 'Work', 'Whole request, no limiter', ...columns, "Share of the peer's");
  return async (name: string, { floor, ...work }: Work, traffic: Traffic): Promise<void> => {
    const peer = work.framework === 'express' ? EXPRESS_RATE_LIMIT : THROTTLER;
    const entries = entriesFor([peer], work);
    if (floor) entries[FLOOR] = { ...entries[OURS], library: 'floor' };
    const added = await addedCpu(entries, traffic, rounds);
    printRow(
      name,
      short(median(added.bare)),
      ...columns.map((column) => (column in added ? withSpread(added[column]) : '')),
      `${Math.round((100 * median(added[OURS])) / median(added[peer]))}%`,
    );
  };
}
