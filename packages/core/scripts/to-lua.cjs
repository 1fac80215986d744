// Compiles one TypeScript module to Lua that Redis can run.
const { readFileSync } = require('node:fs');
const ts = require('typescript');
const tstl = require('typescript-to-lua');

const read = (specifier) => readFileSync(require.resolve(specifier), 'utf8');

/** The script returns the module's `reply`. */
function toLua(source, plugins) {
  const { diagnostics, transpiledFiles } = tstl.transpileVirtualProject(
    {
      'environment.d.ts': read('../src/redis/lua/environment.d.ts'),
      'extensions.d.ts': read('@typescript-to-lua/language-extensions/index.d.ts'),
      'main.ts': `${source}\nexport {};`,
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
    throw new Error(`The script needs a runtime helper: ${lua.match(/__TS__\w+/)[0]}`);
  return lua.replace('local ____exports = {}\n', '').replace('return ____exports', 'return reply');
}

module.exports = { toLua };
