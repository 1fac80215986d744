import stringWidth from 'string-width';
import type { Colors } from './terminal';
import { formatNumber, safeText } from './text';

export type Cell = string | number;

const FIGURE = /^[<>~]?\d[\d,.]*(?:%|ms|[smhd])?$|^-?$/;

/** True for a column that holds only figures, which is set flush right. */
export const isFigureColumn = (rows: readonly (readonly Cell[])[], column: number): boolean =>
  rows.every(({ [column]: cell }) => typeof cell === 'number' || (FIGURE.test(cell) && !/\..*\./.test(cell)));

export const cellText = (cell: Cell): string =>
  typeof cell === 'number' ? formatNumber(cell) : safeText(cell);

/** Aligned columns without borders. Every cell is made safe, so rows may hold anyone's text. */
export function table(colors: Colors, head: readonly string[], rows: readonly (readonly Cell[])[]): string {
  const lines = [head, ...rows].map((row) => row.map(cellText));
  head.forEach((_, column) => {
    const widths = lines.map((cells) => stringWidth(cells[column]));
    const widest = Math.max(...widths);
    const flushRight = isFigureColumn(rows, column);
    lines.forEach((cells, row) => {
      const padding = ' '.repeat(widest - widths[row]);
      cells[column] = flushRight ? padding + cells[column] : cells[column] + padding;
    });
  });
  const [first, ...others] = lines.map((cells) => cells.join('  ').trimEnd());
  return [colors.dim(first), ...others].join('\n');
}
