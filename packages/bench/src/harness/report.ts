import type { Figures } from './contest';

export const OURS = 'Weirgate';

export const quantile = (values: ArrayLike<number>, share: number): number =>
  Float64Array.from(values).sort()[Math.min(values.length - 1, Math.floor(values.length * share))];

export const median = (values: number[]): number => quantile(values, 0.5);

export const short = (value: number): string =>
  value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

/** The median, and half the distance between the quartiles. */
export function withSpread(values: number[]): string {
  const spread = (quantile(values, 0.75) - quantile(values, 0.25)) / 2;
  return values.length < 3
    ? short(median(values))
    : `${short(median(values))} ±${short(Number(spread.toPrecision(1)))}`;
}

export const pick = (results: Record<string, Figures[]>, figure: string): Record<string, number[]> =>
  Object.fromEntries(
    Object.entries(results).map(([name, rounds]) => [name, rounds.map((round) => round[figure])]),
  );

export function printRow(...cells: (string | number)[]): void {
  console.log(`| ${cells.join(' | ')} |`);
}

export function printHead(title: string, ...columns: string[]): void {
  console.log(`\n### ${title}\n`);
  printRow(...columns);
  printRow(...columns.map(() => '---'));
}

/** Prints a head, and gives a function that prints one row: every contender, then our lead over the best of `rivals`. */
export function comparison(title: string, peers: string[]) {
  printHead(title, 'Work', OURS, ...peers, 'Lead');
  return (work: string, values: Record<string, number[]>, better: 'more' | 'less', rivals = peers): void => {
    const theirs = rivals.filter((name) => name in values).map((name) => median(values[name]));
    const ours = median(values[OURS]);
    const lead = better === 'more' ? ours / Math.max(...theirs) : Math.min(...theirs) / ours;
    printRow(
      work,
      ...[OURS, ...peers].map((name) => (name in values ? withSpread(values[name]) : '')),
      `${lead.toFixed(2)}x`,
    );
  };
}
