import { VARIANT_NAMES, VARIANTS } from '@weirgate/cli/simulator';
import { Chart } from 'chart.js';
import { find, stamp } from '../dom';
import { tallestSlot, type Point, type Run } from '../run';
import type { Change, Settings } from '../settings';
import { outcomeBars, timeAxis } from './charts';
import { showFigures } from './figures';

const SLOT_MS = 1000;

/** A card for each variant, all on one scale. Runs come in the order of `VARIANT_NAMES`. */
export function createComparison(
  change: Change,
): (settings: Settings, runs: Run[], wholeRuns: Run[]) => void {
  const cards = VARIANT_NAMES.map((algorithm) => {
    const card = stamp('variant', find('#variants'));
    const button = Object.assign(find('button', card), { textContent: VARIANTS[algorithm].label });
    button.addEventListener('click', () => change({ algorithm }));
    const chart = new Chart<'bar', Point[]>(find<HTMLCanvasElement>('canvas', card), {
      type: 'bar',
      data: { datasets: [] },
      options: { events: [] },
    });
    return { algorithm, figures: stamp('figures', card), button, chart };
  });

  return (settings, runs, wholeRuns) => {
    const max = Math.max(...wholeRuns.map((whole) => tallestSlot(whole, SLOT_MS)));
    cards.forEach(({ algorithm, figures, button, chart }, index) => {
      button.ariaPressed = String(algorithm === settings.algorithm);
      showFigures(figures, runs[index].summary, settings.limit);
      chart.data.datasets = outcomeBars(runs[index], SLOT_MS);
      chart.options.scales = {
        x: timeAxis(settings.window, false),
        y: { display: false, stacked: true, min: 0, max },
      };
      chart.update();
    });
  };
}
