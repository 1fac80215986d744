import { on } from 'node:events';
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Source } from '../../logs/sources';
import type { readRequests } from '../requests';
import { createUnpacker, type Job, type Message } from './messages';

/** Less is read before a thread has paid for its start. */
const WORTHWHILE_BYTES = 16_000_000;
const USUAL_GZIP_RATIO = 10;
/** This code is built into a file at the top of `dist`. */
const WORKER_FILE = join(__dirname, 'replay/thread/worker.js');

/** True for long files on a machine with a core to spare. A pipe belongs to the main thread. */
export function isWorthAThread(sources: readonly Source[]): boolean {
  const sizes = sources.map(({ name, bytes = NaN }) => bytes * (name.endsWith('.gz') ? USUAL_GZIP_RATIO : 1));
  return sizes.reduce((sum, size) => sum + size, 0) >= WORTHWHILE_BYTES && availableParallelism() > 1;
}

/** `readRequests` in a second thread, since reading is about half of a replay's work. */
export const readRequestsInThread: typeof readRequests = async (config, options, visit) => {
  const { sources, fields, reorderMs, mount } = options;
  const backlog = new Int32Array(new SharedArrayBuffer(4));
  const job: Job = { config, paths: sources.map(({ name }) => name), fields, reorderMs, mount, backlog };
  const worker = new Worker(WORKER_FILE, { workerData: job });
  const messages = on(worker, 'message');
  const unpack = createUnpacker(visit);
  try {
    for (;;) {
      const [message] = (await messages.next()).value as [Message];
      if ('facts' in message) return message.facts;
      if ('progress' in message) {
        options.onProgress(...message.progress);
        continue;
      }
      unpack(message.batch);
      Atomics.sub(backlog, 0, 1);
      Atomics.notify(backlog, 0);
    }
  } finally {
    await worker.terminate();
  }
};
