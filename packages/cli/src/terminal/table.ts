import Table from 'cli-table3';
import type { Colors } from './terminal';
import { formatNumber, safeText } from './text';

export type Cell = string | number;

const EDGES = ['top', 'bottom'].flatMap((side) => [side, `${side}-left`, `${side}-mid`, `${side}-right`]);
const RULES = [...EDGES, 'left', 'left-mid', 'mid', 'mid-mid', 'right', 'right-mid'];
const NO_BORDERS = { ...Object.fromEntries(RULES.map((name) => [name, ''])), middle: '  ' };

const FIGURE = /^[<>~]?\d[\d,.]*(?:%|ms|[smhd])?$|^-?$/;

/** True for a column that holds only figures, which is set flush right. */
export const isFigureColumn = (rows: readonly (readonly Cell[])[], column: number): boolean =>
  rows.every(({ [column]: cell }) => typeof cell === 'number' || (FIGURE.test(cell) && !/\..*\./.test(cell)));

export const cellText = (cell: Cell): string =>
  typeof cell === 'number' ? formatNumber(cell) : safeText(cell);

/** Aligned columns without borders. Every cell is made safe, so rows may hold anyone's text. */
export function table(colors: Colors, head: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const layout = new Table({
    chars: NO_BORDERS,
    colAligns: head.map((_, column) => (isFigureColumn(rows, column) ? 'right' : 'left')),
    style: { 'padding-left': 0, 'padding-right': 0, head: [], border: [] },
  });
  layout.push(...[head, ...rows].map((row) => row.map(cellText)));
  const [first, ...others] = layout
    .toString()
    .split('\n')
    .map((line) => line.trimEnd());
  return [colors.dim(first), ...others].join('\n');
}
