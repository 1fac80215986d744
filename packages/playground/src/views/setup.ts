import { TARGETS } from '@weirgate/cli/simulator';
import highlighter from 'highlight.js/lib/core';
import lua from 'highlight.js/lib/languages/lua';
import nginx from 'highlight.js/lib/languages/nginx';
import typescript from 'highlight.js/lib/languages/typescript';
import { copyOnClick, find, textElement } from '../dom';
import { subjectOf } from '../run';
import type { Change, Settings } from '../settings';
import { createSegments } from './segments';

for (const [name, language] of Object.entries({ lua, nginx, typescript }))
  highlighter.registerLanguage(name, language);

export function createSetup(change: Change): (settings: Settings) => void {
  const checkTarget = createSegments(find('#targets'), TARGETS, (target) => change({ target }));
  const code = find('#code');
  copyOnClick(find('#copy'), () => code.textContent);

  return (settings) => {
    const { language, write } = TARGETS[settings.target];
    const { text, gaps } = write(subjectOf(settings, settings.algorithm));
    checkTarget(settings.target);
    // The highlighter escapes the text that it marks up.
    if (text !== code.textContent) code.innerHTML = highlighter.highlight(text, { language }).value;
    find('#gaps').hidden = gaps.length === 0;
    find('#gaps ul').replaceChildren(...gaps.map((gap) => textElement('li', gap)));
  };
}
