import type { Outcome } from '@weirgate/cli/simulator';
import {
  BarController,
  BarElement,
  Chart,
  Filler,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
} from 'chart.js';
import type { ChartDataset, ScaleOptions } from 'chart.js';
import { countBySlot, MINUTE_MS, type Point, type Run } from '../run';
import { color } from '../theme';

Chart.register(
  BarController,
  BarElement,
  Filler,
  LinearScale,
  LineController,
  LineElement,
  PointElement,
  Tooltip,
);
Chart.defaults.font = { ...Chart.defaults.font, family: 'Inter, system-ui, sans-serif', size: 11 };
Chart.defaults.animation = false;
Chart.defaults.maintainAspectRatio = false;

/** From the bottom of a bar to its top. Each name is also a colour of the style sheet. */
export const OUTCOME_LABELS: Readonly<Record<Outcome, string>> = {
  served: 'Served',
  queued: 'Queued',
  refused: 'Refused',
  'locked-out': 'Locked out',
};

const AXIS_WIDTH_PX = 34;

export const outcomeBars = (run: Run, slotMs: number): ChartDataset<'bar', Point[]>[] =>
  Object.entries(OUTCOME_LABELS).map(([outcome, label]) => ({
    label,
    data: countBySlot(run, outcome as Outcome, slotMs),
    backgroundColor: color(outcome),
    hoverBackgroundColor: color(outcome),
    categoryPercentage: 1,
    barPercentage: 0.8,
  }));

/** The minute, with a grid line where each fixed window starts. */
export function timeAxis(
  windowSeconds: number,
  labelled: boolean,
): ScaleOptions<'linear'> & { type: 'linear' } {
  const seconds = MINUTE_MS / 1000;
  const labelEvery = Math.ceil(10 / windowSeconds);
  const starts = Array.from(
    { length: Math.floor(seconds / windowSeconds) + 1 },
    (_, index) => index * windowSeconds,
  );
  return {
    type: 'linear',
    min: 0,
    max: seconds,
    offset: false,
    stacked: true,
    afterBuildTicks: (axis) => (axis.ticks = starts.map((value) => ({ value }))),
    afterFit: (axis) => Object.assign(axis, { paddingLeft: 0, paddingRight: 1 }),
    border: { display: false },
    grid: { color: color('line'), offset: false, drawTicks: false },
    ticks: {
      display: labelled,
      align: 'inner',
      autoSkip: false,
      maxRotation: 0,
      padding: 6,
      color: color('muted'),
      callback: (value, index) => (index % labelEvery === 0 ? `${value} s` : ''),
    },
  };
}

/** Of one width in every chart, so that their time axes line up. */
export const countAxis = (max: number): ScaleOptions<'linear'> & { type: 'linear' } => ({
  type: 'linear',
  min: 0,
  suggestedMax: max,
  afterFit: (axis) => (axis.width = AXIS_WIDTH_PX),
  border: { display: false },
  grid: { color: ({ tick }) => (tick.value === 0 ? color('line') : 'transparent'), drawTicks: false },
  ticks: { color: color('muted'), precision: 0, maxTicksLimit: 6, padding: 8 },
});
