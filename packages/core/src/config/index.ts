export { ConfigFileError } from './file-error';
export { loadConfig, type Config } from './load';
export { watchConfig, type WatchOptions } from './watch';
