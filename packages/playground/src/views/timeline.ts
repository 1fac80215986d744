import { PATTERNS, VARIANTS } from '@weirgate/cli/simulator';
import { Chart, type ChartDataset } from 'chart.js';
import { find, stamp, textElement } from '../dom';
import { MINUTE_MS, tallestSlot, windowLoad, type Point, type Run } from '../run';
import type { Settings } from '../settings';
import { color } from '../theme';
import { countAxis, OUTCOME_LABELS, outcomeBars, timeAxis } from './charts';
import { describe, showFigures } from './figures';

const SLOT_MS = 500;

function loadLines(run: Run, { limit, window }: Settings): ChartDataset<'line', Point[]>[] {
  const limitLine = [0, MINUTE_MS / 1000].map((x) => ({ x, y: limit }));
  return [
    { data: limitLine, borderColor: color('muted'), borderWidth: 1, borderDash: [4, 4] },
    {
      data: windowLoad(run, window * 1000),
      stepped: true,
      borderColor: color('served'),
      borderWidth: 1.75,
      borderJoinStyle: 'round',
      backgroundColor: color('served-wash'),
      fill: 'origin',
    },
  ];
}

/** Draws `run` on axes that fit `whole`, so that they hold still while the minute plays. */
export function createTimeline(): (settings: Settings, run: Run, whole: Run) => void {
  const figures = stamp('figures', find('#timeline-figures'));
  for (const [outcome, label] of Object.entries(OUTCOME_LABELS)) {
    find('#legend').appendChild(textElement('li', label)).style.setProperty('--swatch', `var(--${outcome})`);
  }

  const arrivals = new Chart<'bar', Point[]>(find<HTMLCanvasElement>('#arrivals'), {
    type: 'bar',
    data: { datasets: [] },
    options: {
      interaction: { mode: 'index', intersect: false },
      plugins: {
        tooltip: {
          boxPadding: 4,
          filter: ({ parsed }) => parsed.y !== 0,
          callbacks: { title: ([first]) => (first ? `From ${(first.dataIndex * SLOT_MS) / 1000} s` : '') },
        },
      },
    },
  });
  const load = new Chart<'line', Point[]>(find<HTMLCanvasElement>('#load'), {
    type: 'line',
    data: { datasets: [] },
    options: {
      events: [],
      parsing: false,
      layout: { autoPadding: false },
      elements: { point: { radius: 0 } },
    },
  });

  return (settings, run, whole) => {
    const { algorithm, pattern, limit, window } = settings;
    find('#timeline-title').textContent = `${VARIANTS[algorithm].label}, ${limit} per ${window} s`;
    find('#about-algorithm').textContent = VARIANTS[algorithm].description;
    find('#about-pattern').textContent = PATTERNS[pattern].description;
    find('#load-title').textContent = `Let through in the last ${window} s`;
    showFigures(figures, run.summary, limit);

    arrivals.canvas.ariaLabel = describe(whole.summary);
    arrivals.data.datasets = outcomeBars(run, SLOT_MS);
    arrivals.options.scales = {
      x: timeAxis(window, false),
      y: { ...countAxis(tallestSlot(whole, SLOT_MS)), stacked: true },
    };
    arrivals.update();

    load.canvas.ariaLabel = `Requests let through in a window peak at ${whole.summary.mostInWindow}; the limit is ${limit}.`;
    load.data.datasets = loadLines(run, settings);
    load.options.scales = {
      x: { ...timeAxis(window, true), stacked: false },
      y: countAxis(1.1 * Math.max(limit, whole.summary.mostInWindow)),
    };
    load.update();
  };
}
