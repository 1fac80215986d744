// The page's own style and script, as text, so that the build is `tsc` alone and the folder can be copied anywhere.

export const STYLE = `
:root { color-scheme: light dark; --page: #f6f7f9; --card: #fff; --ink: #17202b; --soft: #596575;
  --line: #e2e6ec; --calm: #4c86c6; --alert: #d1432f; }
@media (prefers-color-scheme: dark) { :root { --page: #11151b; --card: #1a2029; --ink: #e8ecf2; --soft: #9aa6b6;
  --line: #2b3441; --calm: #4f8fd6; --alert: #ff7a63; } }
* { box-sizing: border-box; }
body { margin: 0; background: var(--page); color: var(--ink); font: 15px/1.5 system-ui, sans-serif; }
main { max-width: 1080px; margin: auto; padding: 32px 16px 48px; display: grid; gap: 16px;
  grid-template-columns: minmax(0, 1fr); }
header p { margin: 0; color: var(--soft); }
h1 { margin: 4px 0; font-size: 26px; line-height: 1.25; }
h2 { margin: 0 0 10px; font-size: 16px; }
p { margin: 6px 0; overflow-wrap: anywhere; }
section, dl div { background: var(--card); border: 1px solid var(--line); border-radius: 10px; padding: 16px 18px; }
dl { margin: 0; display: grid; gap: 16px; grid-template-columns: repeat(auto-fit, minmax(140px, 1fr)); }
dt { color: var(--soft); font-size: 13px; }
dd { margin: 0; font-size: 24px; font-weight: 600; }
pre { margin: 10px 0 0; padding: 12px; border-radius: 6px; background: var(--page); overflow-x: auto; }
.scroll { overflow-x: auto; }
table { width: 100%; border-collapse: collapse; font-size: 14px; font-variant-numeric: tabular-nums; }
th, td { padding: 6px 20px 6px 0; text-align: left; white-space: nowrap; }
th { color: var(--soft); font-weight: 500; }
td { border-top: 1px solid var(--line); }
.figure { text-align: right; width: 1%; }
.uplot { font-family: inherit; }
.u-legend th, .u-legend td { border: 0; }
.u-legend { width: auto; }
.u-select { background: #8884; }
`;

export const SCRIPT = `
const color = (name) => () => getComputedStyle(document.body).getPropertyValue('--' + name);
const axis = { stroke: color('soft'), grid: { stroke: color('line'), width: 1 }, ticks: { show: false } };
const isoTime = (seconds) => new Date(seconds * 1000).toISOString().slice(0, 19).replace('T', ' ');
const DAY = '\\n{YYYY}-{MM}-{DD}';
const TIME_TICKS = [
  [86400, '{MM}-{DD}', '\\n{YYYY}', null, null, null, null, null, 1],
  [60, '{HH}:{mm}', DAY, null, DAY, null, null, null, 1],
  [0.001, '{HH}:{mm}:{ss}', DAY, null, DAY, null, null, null, 1],
];
const WHOLE_STEPS = Array.from({ length: 30 }, (_, i) => [1, 2, 5][i % 3] * 10 ** Math.floor(i / 3));

for (const holder of document.querySelectorAll('[data-chart]')) {
  const { x, xLabel, series } = JSON.parse(holder.dataset.chart);
  const time = typeof x[0] === 'number';
  const xs = time ? x : x.map((_, index) => index);
  const step = xs.length > 1 ? xs[1] - xs[0] : 1;
  const size = () => ({ width: holder.clientWidth, height: 260 });
  const names = (_, ticks) => ticks.map((tick) => x[tick] ?? '');
  const chart = new uPlot({
    ...size(),
    tzDate: (seconds) => uPlot.tzDate(new Date(seconds * 1000), 'Etc/UTC'),
    cursor: { y: false, points: { show: false } },
    scales: {
      x: { time, range: (_, min, max) => time ? [xs.length > 1 ? min : xs[0], xs.length > 1 ? max + step : xs[0] + 1]
        : [-0.5, xs.length - 0.5] },
      y: { range: (_, min, max) => [0, Math.max(1, max) * 1.05] },
    },
    axes: [
      { ...axis, grid: { show: false }, space: 80, ...(time ? { values: TIME_TICKS } : { incrs: [1, 2, 5], values: names }) },
      { ...axis, size: 64, incrs: WHOLE_STEPS },
    ],
    series: [
      { label: xLabel, value: (_, at) => at === null ? '--' : time ? isoTime(at) : x[at] },
      ...series.map(({ label, tone }) => ({
        label, fill: color(tone), width: 0, points: { show: false },
        paths: uPlot.paths.bars({ size: [time ? 1 : 0.8, Infinity, 1], align: time ? 1 : 0 }),
      })),
    ],
  }, [xs, ...series.map(({ values }) => values)], holder);
  new ResizeObserver(() => chart.setSize(size())).observe(holder);
  matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => chart.redraw());
}
`;
