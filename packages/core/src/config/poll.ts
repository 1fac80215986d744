import { stat } from 'node:fs/promises';
import { unref } from '../support/timers';

/** Follows links, so that it changes when a link is swapped or a new file is renamed into place. */
const versionOf = (file: string): Promise<string> =>
  stat(file).then(
    ({ ino, size, mtimeMs, ctimeMs }) => `${ino} ${size} ${mtimeMs} ${ctimeMs}`,
    () => 'missing',
  );

/**
 * Calls `settled` once for each version of the file that has stood still for a whole interval, the first included.
 * It polls, because change events are lost on mounted volumes and stop when the file is replaced.
 * Returns a stop function.
 */
export function pollFile(file: string, intervalMs: number, settled: () => void): () => void {
  let seen: string | undefined;
  let reported: string | undefined;
  let stopped = false;

  const look = async (): Promise<void> => {
    const version = await versionOf(file);
    if (stopped) return;
    timer = later();
    const stoodStill = version === seen;
    seen = version;
    if (!stoodStill || version === reported) return;
    reported = version;
    settled();
  };
  const later = () => unref(setTimeout(() => void look(), intervalMs));
  let timer = later();

  return () => {
    stopped = true;
    clearTimeout(timer);
  };
}
