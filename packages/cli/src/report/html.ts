import { createHash } from 'node:crypto';
import { readFileSync } from 'node:fs';
import escapeHtml from 'escape-html';
import { cellText, isFigureColumn } from '../terminal/table';
import { safeText } from '../terminal/text';
import { SCRIPT, STYLE } from './page-assets';
import type { Chart, Report, Section } from './types';

const element = (tag: string, text: string, attributes = '') =>
  `<${tag}${attributes}>${escapeHtml(safeText(text))}</${tag}>`;

const chartLibrary = (file: string) => readFileSync(require.resolve(`uplot/dist/${file}`), 'utf8');

function tableHtml({ head, rows }: NonNullable<Section['table']>): string {
  const classes = head.map((_, column) => (isFigureColumn(rows, column) ? ' class="figure"' : ''));
  const line = (tag: string, cells: (typeof rows)[number]) =>
    `<tr>${cells.map((cell, column) => element(tag, cellText(cell), classes[column])).join('')}</tr>`;
  const body = rows.map((row) => line('td', row)).join('\n');
  return `<div class="scroll" tabindex="0"><table><thead>${line('th', head)}</thead><tbody>${body}</tbody></table></div>`;
}

function sectionHtml({ title, text = [], code, table }: Section): string {
  const parts = [
    element('h2', title),
    ...text.map((line) => element('p', line)),
    code === undefined ? '' : `<pre>${escapeHtml(code)}</pre>`,
    table === undefined ? '' : tableHtml(table),
  ];
  return `<section>${parts.join('')}</section>`;
}

const chartHtml = (chart: Chart) =>
  `<section>${element('h2', chart.title)}<div data-chart="${escapeHtml(JSON.stringify(chart))}"></div></section>`;

/** One file that makes no request. Its policy lets only its own script run, whatever a log held. */
export function reportHtml(report: Report): string {
  const script = `${chartLibrary('uPlot.iife.min.js')};${SCRIPT}`;
  const scriptHash = createHash('sha256').update(script).digest('base64');
  const figures = report.figures.map(
    ({ label, value }) => `<div>${element('dt', label)}${element('dd', value)}</div>`,
  );
  return `<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-${scriptHash}'">
<meta name="viewport" content="width=device-width, initial-scale=1">
${element('title', report.title)}
<style>${chartLibrary('uPlot.min.css')}${STYLE}</style>
</head>
<body>
<main>
<header>${element('p', report.title)}${element('h1', report.headline)}${element('p', report.subtitle)}</header>
<dl>${figures.join('')}</dl>
${[...report.charts.map(chartHtml), ...report.sections.map(sectionHtml)].join('\n')}
</main>
<script>${script}</script>
</body>
</html>
`;
}
