import type { Summary } from '@weirgate/cli/simulator';
import { find, textElement } from '../dom';

const count = (value: number) => value.toLocaleString('en-US');
const seconds = (ms: number) => `${Number((ms / 1000).toFixed(ms < 1000 ? 3 : 1))} s`;

/** The summary as a sentence, for those who can't see the chart. */
export const describe = ({ requests, served, queued, refused, mostInWindow }: Summary): string =>
  `Of ${requests} requests, ${served} were served, ${queued} of them after queueing, and ${refused} were refused. ` +
  `The most in any window was ${mostInWindow}.`;

/** Fills the four `data-figure` places inside `parent`. */
export function showFigures(parent: HTMLElement, summary: Summary, limit: number): void {
  const { requests, served, queued, refused, mostInWindow, worstWaitMs } = summary;
  const show = (name: string, value: string, remark: string) => {
    const figure = find(`[data-figure="${name}"]`, parent);
    figure.replaceChildren(textElement('b', value), ' ', textElement('small', remark));
    return figure;
  };
  const refusedShare = `${Math.round((100 * refused) / (requests || 1))}%`;
  show('served', count(served), `of ${count(requests)}`);
  show('refused', count(refused), refusedShare);
  show('worstWait', seconds(worstWaitMs), queued > 0 ? `${count(queued)} queued` : 'no queue');
  const most = show(
    'mostInWindow',
    count(mostInWindow),
    `${Number((mostInWindow / limit).toFixed(2))}× the limit`,
  );
  most.classList.toggle('over', mostInWindow > limit);
}
