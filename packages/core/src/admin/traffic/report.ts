import { deflateRawSync, inflateRawSync } from 'node:zlib';
import * as v from 'valibot';
import { IDENTITY_KINDS } from '../../identity/identity';
import { topOf } from './heavy-hitters';

export const STEP_MS = 10_000;
export const STEPS = 90;
/** How far back the figures reach. */
export const WINDOW_MS = STEP_MS * STEPS;

/** The clients in each list of a report. */
export const MAX_LISTED = 100;

export const SERIES = ['allowed', 'refused', 'wouldRefuse'] as const;
export type ListName = 'refused' | 'wouldRefuse';

const counts = v.pipe(v.array(v.number()), v.length(STEPS));
const hitters = v.array(
  v.object({
    policy: v.string(),
    kind: v.picklist(IDENTITY_KINDS),
    id: v.string(),
    count: v.number(),
    lastAtMs: v.number(),
  }),
);

const reportSchema = v.object({
  /** The step, counted from the epoch, that each series ends with. */
  lastStep: v.pipe(v.number(), v.integer()),
  traffic: v.array(v.object({ policy: v.string(), allowed: counts, refused: counts, wouldRefuse: counts })),
  refused: hitters,
  wouldRefuse: hitters,
});

/** What one instance, or the whole fleet, saw in the window. */
export type Report = v.InferOutput<typeof reportSchema>;
export type PolicyTraffic = Report['traffic'][number];

export const sum = (counts: readonly number[]): number => counts.reduce((total, count) => total + count, 0);

export const stepAt = (nowMs: number): number => Math.floor(nowMs / STEP_MS);

export function noTraffic(policy: string): PolicyTraffic {
  const zeros = (): number[] => new Array<number>(STEPS).fill(0);
  return { policy, allowed: zeros(), refused: zeros(), wouldRefuse: zeros() };
}

/** Well above the largest report. */
const MAX_REPORT_BYTES = 2 ** 21;

/** Compressed, because Redis is held for as long as it takes to hand over the whole fleet's notes. */
export const writeReport = (report: Report): string =>
  deflateRawSync(JSON.stringify(report)).toString('base64');

/** Undefined for a note that is not a report, such as one that another version wrote. */
export function readReport(note: string): Report | undefined {
  try {
    const text = inflateRawSync(Buffer.from(note, 'base64'), {
      maxOutputLength: MAX_REPORT_BYTES,
    }).toString();
    return v.parse(reportSchema, JSON.parse(text));
  } catch {
    return undefined;
  }
}

/** Lines the reports up in time, adds them, and drops what has left the window. `onlyPolicy` narrows the lists. */
export function mergeReports(reports: readonly Report[], nowMs: number, onlyPolicy?: string): Report {
  const lastStep = stepAt(nowMs);
  const traffic = new Map<string, PolicyTraffic>();
  for (const report of reports) {
    const age = lastStep - report.lastStep;
    for (const own of report.traffic) {
      const total = traffic.get(own.policy) ?? noTraffic(own.policy);
      traffic.set(own.policy, total);
      for (const name of SERIES) {
        // What an instance whose clock runs ahead has seen is shown as the present.
        for (let index = Math.max(0, age); index < STEPS; index++) {
          total[name][Math.min(STEPS - 1, index - age)] += own[name][index];
        }
      }
    }
  }
  const top = (list: ListName) =>
    topOf(
      reports.map((report) =>
        report[list].filter(
          ({ policy, lastAtMs }) => policy === (onlyPolicy ?? policy) && lastAtMs > nowMs - WINDOW_MS,
        ),
      ),
      MAX_LISTED,
    );
  return {
    lastStep,
    traffic: [...traffic.values()],
    refused: top('refused'),
    wouldRefuse: top('wouldRefuse'),
  };
}
