import { isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseAllDocuments } from 'yaml';
import type { Document, ErrorCode, Scalar, YAMLError } from 'yaml';
import { ConfigError, type Path } from '../policy/validate';
import { messageOf } from '../support/errors';
import { ConfigFileError } from './file-error';

/** Far more reuse than a real file has, and far less than a file that expands without end needs. */
const MAX_ALIAS_USES = 10_000;

/** Options whose value is a name. Read as numbers, `007` and a 19-digit id would become someone else. */
const NAMES = new Set<unknown>(['user', 'apiKey', 'tenant', 'defaultPlan']);
const COUNTS = new Set<unknown>(['limit', 'capacity', 'floor', 'ceiling', 'cost']);

const NO_BREAK_FIX = 'This line holds a no-break space: type its spaces again.';
const INDENT_FIX = 'Check the indentation here and on the line above, and quote text that holds ": ".';
const FIXES: Partial<Record<ErrorCode, string>> = {
  TAB_AS_INDENT: 'Indent with spaces.',
  BAD_INDENT: 'Check the indentation, and that every bracket is closed.',
  BLOCK_AS_IMPLICIT_KEY: INDENT_FIX,
  MULTILINE_IMPLICIT_KEY: 'Write each option as "name: value", with a space after the colon.',
};

/** A parsed file that remembers where each value stood. */
export interface ConfigDocument {
  readonly data: unknown;
  /** Runs `check`, and gives a `ConfigError` from it the line of its path, or of as much of it as the file has. */
  locating<Result>(check: () => Result): Result;
}

function syntaxProblem(error: YAMLError, json: boolean): string {
  const format = json ? 'JSON' : 'YAML';
  const fix = json
    ? 'JSON needs double quotes around text, and has no comments: use a .yaml file for those.'
    : FIXES[error.code];
  return `this is not valid ${format}. ${error.message.slice(0, 200).replace(/\.$/, '')}. ${fix ?? ''}`.trim();
}

const startOf = (node: unknown): number | undefined => (isNode(node) ? node.range?.[0] : undefined);

function offsetOf(document: Document, path: Path): number {
  let node: unknown = document.contents;
  let offset = startOf(node) ?? 0;
  for (const step of path) {
    if (isAlias(node)) node = node.resolve(document);
    const pair = isMap(node)
      ? node.items.find(({ key }) => (key as Scalar).source === String(step))
      : undefined;
    node = isSeq(node) ? node.items[Number(step)] : pair?.value;
    offset = startOf(pair?.key ?? node) ?? offset;
  }
  return offset;
}

type Fault = (offset: number | undefined, path: Path, problem: string) => ConfigFileError;

/** Refuses what YAML would read in silence but the writer may not have meant, and keeps names as they were typed. */
function review(node: unknown, path: Path, fault: Fault): void {
  if (isSeq(node)) node.items.forEach((item, index) => review(item, [...path, index], fault));
  if (isMap(node)) {
    // The parser's own check for duplicates takes quadratic time.
    const seen = new Set<string>();
    for (const { key, value } of node.items) {
      if (!isScalar(key))
        throw fault(startOf(key), path, 'expected a name before the colon. Put it in quotes.');
      const name = key.source ?? '';
      if (seen.has(name))
        throw fault(startOf(key), [...path, name], 'this name is given twice. Remove or rename one.');
      seen.add(name);
      if (name !== '<<') key.value = name;
      review(value, [...path, name], fault);
    }
  }
  if (!isScalar(node) || node.source === undefined) return;
  if (NAMES.has(path.at(-1)) && typeof node.value === 'number') node.value = node.source;
  if (COUNTS.has(path.at(-1)) && /^[1-9]\d{0,2}[.,]\d{3}$/.test(node.source)) {
    throw fault(
      startOf(node),
      path,
      `${node.source} is ambiguous. Write a whole number with no separator, as in 1000.`,
    );
  }
}

/** JSON goes through the YAML parser too, which knows positions and can see duplicate names. */
export function parseDocument(file: string, text: string): ConfigDocument {
  const lineCounter = new LineCounter();
  const json = /\.json$/i.test(file);
  const fault: Fault = (offset, path, problem) => {
    const position = offset === undefined ? undefined : lineCounter.linePos(offset);
    // Text pasted from a web page brings these, and no editor shows them.
    const pasted = position && text.split('\n')[position.line - 1].includes('\u00a0');
    return new ConfigFileError(file, position, path, pasted ? `${problem} ${NO_BREAK_FIX}` : problem);
  };

  const documents = parseAllDocuments(text, {
    lineCounter,
    schema: json ? 'json' : 'core',
    merge: true,
    uniqueKeys: false,
    prettyErrors: false,
  });
  const [error] = documents.flatMap(({ errors, warnings }) => [...errors, ...warnings]);
  if (error) throw fault(error.pos[0], [], syntaxProblem(error, json));

  const [document, second] = documents.filter(
    ({ contents }) => !isScalar(contents) || contents.value !== null,
  );
  if (!document) throw fault(undefined, [], 'the file is empty. It needs at least "policies".');
  if (second) throw fault(second.range[0], [], 'a second YAML document starts here. Remove the "---" line.');

  review(document.contents, [], fault);
  let data: unknown;
  try {
    data = document.toJS({ maxAliasCount: MAX_ALIAS_USES });
  } catch (cause) {
    throw fault(undefined, [], `${messageOf(cause)}. Check the anchors (&name) and aliases (*name).`);
  }
  return {
    data,
    locating(check) {
      try {
        return check();
      } catch (error) {
        throw error instanceof ConfigError
          ? fault(offsetOf(document, error.path), error.path, error.problem)
          : error;
      }
    },
  };
}
