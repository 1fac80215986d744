import { VARIANT_NAMES } from '@weirgate/cli/simulator';
import { announce, copyOnClick, find } from './dom';
import { createPlayer } from './player';
import { MINUTE_MS, run } from './run';
import { fromFragment, toFragment, withPattern, type Change } from './settings';
import { watchTheme } from './theme';
import { createComparison } from './views/comparison';
import { createControls } from './views/controls';
import { describe } from './views/figures';
import { createSetup } from './views/setup';
import { createTimeline } from './views/timeline';

/** Browsers limit how often the address may change, and a screen reader should not read out every step of a drag. */
const SETTLE_MS = 200;

let settings = fromFragment(location.hash);
let wholeRuns = runAll(MINUTE_MS);
let settling: number | undefined;

function runAll(untilMs: number) {
  return VARIANT_NAMES.map((variant) => run(settings, variant, untilMs));
}

const selected = () => VARIANT_NAMES.indexOf(settings.algorithm);

const change: Change = (changes) => {
  settings = { ...(changes.pattern ? withPattern(settings, changes.pattern) : settings), ...changes };
  wholeRuns = runAll(MINUTE_MS);
  draw();
  clearTimeout(settling);
  settling = window.setTimeout(() => {
    history.replaceState(null, '', toFragment(settings));
    announce(describe(wholeRuns[selected()].summary));
  }, SETTLE_MS);
};

const showControls = createControls(change);
const showSetup = createSetup(change);
const showTimeline = createTimeline();
const showComparison = createComparison(change);
const player = createPlayer(drawRuns);

function drawRuns(): void {
  const runs = player.untilMs() < MINUTE_MS ? runAll(player.untilMs()) : wholeRuns;
  showTimeline(settings, runs[selected()], wholeRuns[selected()]);
  showComparison(settings, runs, wholeRuns);
}

function draw(): void {
  showControls(settings);
  showSetup(settings);
  drawRuns();
}

copyOnClick(find('#share'), () => new URL(toFragment(settings), location.href).href);
addEventListener('hashchange', () => change(fromFragment(location.hash)));
watchTheme(draw);
// A canvas keeps the font that it was drawn with.
void document.fonts.ready.then(drawRuns);
