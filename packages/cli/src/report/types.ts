import type { Cell } from '../terminal/table';

/** What a report says, whether it is then printed or made a page. Any string may hold a log's text. */
export interface Report {
  readonly title: string;
  /** The answer, in a sentence. */
  readonly headline: string;
  readonly subtitle: string;
  readonly figures: readonly { label: string; value: string }[];
  readonly sections: readonly Section[];
  /** Only the page has them. */
  readonly charts: readonly Chart[];
}

export interface Section {
  readonly title: string;
  readonly text?: readonly string[];
  readonly code?: string;
  readonly table?: { head: readonly string[]; rows: readonly (readonly Cell[])[] };
}

/** Bars, each series drawn over the one before. */
export interface Chart {
  readonly title: string;
  readonly xLabel: string;
  /** Seconds since 1970, or the names of categories. */
  readonly x: readonly number[] | readonly string[];
  readonly series: readonly { label: string; tone: 'calm' | 'alert'; values: readonly number[] }[];
}
