// Compiles the Redis scripts from the same TypeScript that the memory store runs. The modules are joined into one
// scope rather than bundled, so a script has no module tables and no `require`.
const { readFileSync, writeFileSync } = require('node:fs');
const path = require('node:path');
const ts = require('typescript');
const tstl = require('typescript-to-lua');
const { createInliner } = require('./lua-inliner.cjs');

const LUA_FOLDER = path.join(__dirname, '../src/redis/lua');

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

function compile(entry, plugins) {
  const { diagnostics, transpiledFiles } = tstl.transpileVirtualProject(
    {
      'environment.d.ts': read(path.join(LUA_FOLDER, 'environment.d.ts')),
      'extensions.d.ts': read(require.resolve('@typescript-to-lua/language-extensions/index.d.ts')),
      'main.ts': `${join(path.join(LUA_FOLDER, entry))}\nexport {};`,
    },
    {
      luaTarget: tstl.LuaTarget.Lua51,
      luaLibImport: tstl.LuaLibImportKind.Inline,
      luaPlugins: plugins.map((plugin) => ({ plugin })),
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
  return lua.replace('local ____exports = {}\n', '').replace('return ____exports', 'return reply');
}

const scripts = {
  // Nobody reads this one, and it crosses the network whenever Redis has lost it.
  BATCH_SCRIPT: compile('batch.ts', [createInliner()]).replace(/^ +/gm, ''),
  STANDALONE_SCRIPT: compile('standalone.ts', []),
};
const constants = Object.entries(scripts).map(
  ([name, lua]) => `export const ${name}: string = ${JSON.stringify(lua)};\n`,
);
writeFileSync(path.join(LUA_FOLDER, '../scripts.generated.ts'), constants.join(''));
