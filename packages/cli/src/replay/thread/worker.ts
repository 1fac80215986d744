// The second thread's entry. An error that it throws reaches the main thread as the worker's 'error' event.
import { parentPort, workerData } from 'node:worker_threads';
import { createRequestParser, type ParserOptions } from '../requests';
import { type Answer, createPacker, type Question } from './messages';

const parser = createRequestParser(workerData as ParserOptions);
const pack = createPacker();
const post = (answer: Answer) => parentPort!.postMessage(answer);

parentPort!.on('message', (question: Question) =>
  post(question === 'facts' ? parser.facts() : pack(parser.parse(question.bytes, question.chunk))),
);
post('ready');
