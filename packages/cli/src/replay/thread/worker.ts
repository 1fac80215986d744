// The reading thread's entry. An error that it throws reaches the main thread as the worker's 'error' event.
import { parentPort, workerData } from 'node:worker_threads';
import { findSources } from '../../logs/sources';
import { readRequests } from '../requests';
import { createPacker, type Job, type Message } from './messages';

/** Reading pauses when it is this many batches ahead of the replay. */
const MAX_BACKLOG = 32;

const { config, paths, backlog, ...options } = workerData as Job;
const post = (message: Message) => parentPort!.postMessage(message);

const packer = createPacker((batch) => {
  Atomics.add(backlog, 0, 1);
  post({ batch });
  Atomics.wait(backlog, 0, MAX_BACKLOG);
});

const sources = findSources(paths, process.stdin);
const onProgress = (bytes: number, lines: number) => post({ progress: [bytes, lines] });

void readRequests(config, { ...options, sources, onProgress }, packer.add).then((facts) => {
  packer.flush();
  post({ facts });
});
