import { find } from './dom';
import { MINUTE_MS } from './run';

const SPEED = 6;

/** Sweeps through the minute, calling `redraw` on each frame. At rest, `untilMs()` is the whole minute. */
export function createPlayer(redraw: () => void): { untilMs(): number } {
  const button = find('#play');
  const label = button.textContent;
  let untilMs = MINUTE_MS;
  let frame = 0;

  const show = (atMs: number) => {
    untilMs = Math.min(MINUTE_MS, Math.max(0, Math.round(atMs)));
    button.textContent = untilMs < MINUTE_MS ? `Stop · ${Math.floor(untilMs / 1000)} s` : label;
    redraw();
  };

  button.addEventListener('click', () => {
    cancelAnimationFrame(frame);
    if (untilMs < MINUTE_MS) return show(MINUTE_MS);
    const startedAtMs = performance.now();
    const advance = () => {
      show((performance.now() - startedAtMs) * SPEED);
      if (untilMs < MINUTE_MS) frame = requestAnimationFrame(advance);
    };
    advance();
  });
  return { untilMs: () => untilMs };
}
