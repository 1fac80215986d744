export { run } from './program';
export type { Streams } from './terminal/terminal';
