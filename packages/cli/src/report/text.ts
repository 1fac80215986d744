import { table } from '../terminal/table';
import type { Colors } from '../terminal/terminal';
import { safeLines, safeText } from '../terminal/text';
import type { Report, Section } from './types';

const indent = (text: string) => text.replace(/^/gm, '  ');

export function sectionText({ title, text = [], code, table: grid }: Section, colors: Colors): string {
  const parts = [
    text.map((line) => safeText(line)).join('\n'),
    code && indent(colors.cyan(safeLines(code))),
    grid && table(colors, grid.head, grid.rows),
  ];
  return [colors.bold(safeText(title)), ...parts.flatMap((part) => (part ? [indent(part)] : []))].join('\n');
}

export function reportText({ headline, subtitle, figures, sections }: Report, colors: Colors): string {
  const summary = [
    colors.bold(safeText(headline)),
    safeText(subtitle),
    figures.map(({ label, value }) => `${label}: ${value}`).join('   '),
  ];
  return [summary.join('\n'), ...sections.map((section) => sectionText(section, colors))].join('\n\n');
}
