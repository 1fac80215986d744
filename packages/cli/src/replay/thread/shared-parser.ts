// Parsing is most of a replay's work. A second thread does all of it that it can, and the main thread the rest.
import { availableParallelism } from 'node:os';
import { join } from 'node:path';
import { Worker } from 'node:worker_threads';
import type { Source } from '../../logs/sources';
import { createRequestParser, type LogFacts, mergeFacts, type ParserOptions } from '../requests';
import { type Answer, createUnpacker, type PackedChunk, type Question } from './messages';

/** Less is parsed before a thread has paid for its start. */
const WORTHWHILE_BYTES = 16_000_000;
/** Enough to keep the thread busy while the main one replays. */
const MAX_UNANSWERED = 10;
/** This code is built into a file at the top of `dist`. */
const WORKER_FILE = join(__dirname, 'replay/thread/worker.js');

function startThread(workerData: ParserOptions) {
  const worker = new Worker(WORKER_FILE, { workerData });
  const unanswered: { resolve(answer: Answer): void; reject(error: Error): void }[] = [];
  let ready = false;
  let failure: Error | undefined;
  worker.on('message', (answer: Answer) => {
    if (answer === 'ready') ready = true;
    else unanswered.shift()?.resolve(answer);
  });
  worker.on('error', (error) => {
    failure = error;
    for (const asker of unanswered.splice(0)) asker.reject(error);
  });
  return {
    hasRoom: () => ready && unanswered.length < MAX_UNANSWERED,
    ask: <Reply extends Answer>(question: Question) =>
      new Promise<Answer>((resolve, reject) => {
        if (failure) throw failure;
        unanswered.push({ resolve, reject });
        worker.postMessage(question);
      }) as Promise<Reply>,
    stop: () => worker.terminate(),
  };
}

/** `createRequestParser`, with a second thread for long logs on a machine with a core to spare. */
export function createSharedParser(options: ParserOptions, sources: readonly Source[]) {
  const own = createRequestParser(options);
  const unpack = createUnpacker();
  const hasSpareCore = availableParallelism() > 1;
  // The length of a pipe, or of a gzipped file, shows only as it is read.
  const knownBytes = sources.reduce((sum, { bytes = 0 }) => sum + bytes, 0);
  let bytesSoFar = 0;
  let chunks = 0;
  let thread: ReturnType<typeof startThread> | undefined;

  return {
    parse(this: void, bytes: Uint8Array) {
      const chunk = chunks++;
      bytesSoFar += bytes.length;
      if (hasSpareCore && Math.max(knownBytes, bytesSoFar) >= WORTHWHILE_BYTES)
        thread ??= startThread(options);
      if (!thread?.hasRoom()) return own.parse(bytes, chunk);
      const parsed = thread.ask<PackedChunk>({ bytes, chunk }).then(unpack);
      // It is awaited only in its turn, and a failure must not count as unhandled until then.
      parsed.catch(() => {});
      return parsed;
    },
    facts: async () => (thread ? mergeFacts(own.facts(), await thread.ask<LogFacts>('facts')) : own.facts()),
    close: async () => void (await thread?.stop()),
  };
}
