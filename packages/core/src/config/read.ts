import { readFileSync, statSync } from 'node:fs';
import { ConfigFileError } from './file-error';

/** Room for about 200,000 lines, and more than a Kubernetes ConfigMap can hold. */
const MAX_FILE_MIB = 4;

const utf8 = new TextDecoder('utf-8', { fatal: true });

const PROBLEMS: Record<string, string> = {
  ENOENT: 'there is no such file. A relative path starts at the working directory.',
  EACCES: 'this process may not read the file. Check its owner and permissions.',
  ERR_ENCODING_INVALID_ENCODED_DATA: 'the file is not UTF-8. Save it as UTF-8.',
};

/** Without a byte-order mark, and with one kind of line ending. */
export function readText(file: string): string {
  let problem: string;
  try {
    const stats = statSync(file);
    if (!stats.isFile()) problem = 'this is not a file. Give the path of a YAML or JSON file.';
    else if (stats.size > MAX_FILE_MIB * 2 ** 20)
      problem = `the file is larger than the most allowed, ${MAX_FILE_MIB} MiB.`;
    else return utf8.decode(readFileSync(file)).replace(/\r\n?/g, '\n');
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    problem = PROBLEMS[code] ?? `the file cannot be read: ${message}`;
  }
  throw new ConfigFileError(file, undefined, [], problem);
}
