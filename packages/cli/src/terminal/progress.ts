import { SingleBar } from 'cli-progress';
import type { Terminal } from './terminal';
import { formatNumber } from './text';

/** A short run is over before a bar would help. */
const QUIET_MS = 500;

/** A bar on standard error, if that is a terminal. Without `totalBytes`, as for a pipe, it only counts lines. */
export function createProgress({ stderr }: Terminal, totalBytes: number | undefined) {
  const bar = new SingleBar({
    stream: stderr,
    format: totalBytes === undefined ? '{lines} lines' : '{bar} {percentage}%  {lines} lines',
    barCompleteChar: '\u2588',
    barIncompleteChar: '\u2591',
    barsize: 30,
    clearOnComplete: true,
    // Leaves the terminal's own wrapping alone, so that Ctrl-C has nothing to restore.
    linewrap: true,
  });
  const showAtMs = Date.now() + QUIET_MS;
  let doneBytes = 0;
  let shown = false;
  return {
    advance(this: void, bytes: number, lines: number): void {
      doneBytes += bytes;
      if (!stderr.isTTY || Date.now() < showAtMs) return;
      const payload = { lines: formatNumber(lines) };
      if (shown) bar.update(doneBytes, payload);
      else bar.start(totalBytes ?? Infinity, doneBytes, payload);
      shown = true;
    },
    stop: () => bar.stop(),
  };
}
