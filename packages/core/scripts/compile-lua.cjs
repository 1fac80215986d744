// Compiles the Redis scripts from the same TypeScript that the memory store runs.
//
// Redis runs a script's top level on every call, so the modules are joined into one scope rather than bundled:
// every name is then a Lua local, with no module tables and no `require`.
const { readFileSync, writeFileSync } = require('node:fs');
const path = require('node:path');
const ts = require('typescript');
const tstl = require('typescript-to-lua');

const LUA_FOLDER = path.join(__dirname, '../src/redis/lua');
const SCRIPTS = { BATCH_SCRIPT: 'batch.ts', STANDALONE_SCRIPT: 'standalone.ts' };

const read = (file) => readFileSync(file, 'utf8');

/** The file and all that it imports, imports first, as one module. */
function join(file, seen = new Set()) {
  if (seen.has(file)) return '';
  seen.add(file);
  const source = ts.createSourceFile(file, read(file), ts.ScriptTarget.Latest, true);
  return source.statements
    .map((statement) =>
      ts.isImportDeclaration(statement)
        ? join(path.resolve(path.dirname(file), `${statement.moduleSpecifier.text}.ts`), seen)
        : statement.getFullText().replace(/^export /m, ''),
    )
    .join('\n');
}

function compile(entry) {
  const { diagnostics, transpiledFiles } = tstl.transpileVirtualProject(
    {
      'environment.d.ts': read(path.join(LUA_FOLDER, 'environment.d.ts')),
      'extensions.d.ts': read(require.resolve('@typescript-to-lua/language-extensions/index.d.ts')),
      'main.ts': `${join(path.join(LUA_FOLDER, entry))}\nexport {};`,
    },
    {
      luaTarget: tstl.LuaTarget.Lua51,
      luaLibImport: tstl.LuaLibImportKind.Inline,
      noImplicitSelf: true,
      noHeader: true,
      removeComments: true,
      strict: true,
      target: ts.ScriptTarget.ESNext,
      lib: ['lib.esnext.d.ts'],
      types: [],
    },
  );
  const errors = diagnostics.filter(({ category }) => category === ts.DiagnosticCategory.Error);
  if (errors.length > 0) throw new Error(ts.formatDiagnostics(errors, ts.createCompilerHost({})));
  const { lua } = transpiledFiles.find(({ outPath }) => outPath.endsWith('main.lua'));
  if (lua.includes('__TS__'))
    throw new Error(`${entry} needs a runtime helper: ${lua.match(/__TS__\w+/)[0]}`);
  return lua.replace('local ____exports = {}\n', '').replace('return ____exports', 'return main()');
}

const constants = Object.entries(SCRIPTS).map(
  ([name, entry]) => `export const ${name}: string = ${JSON.stringify(compile(entry))};\n`,
);
writeFileSync(path.join(LUA_FOLDER, '../scripts.generated.ts'), constants.join(''));
