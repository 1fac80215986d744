// Compiles the Redis scripts from the same TypeScript that the memory store runs. The modules are joined into one
// scope rather than bundled, so a script has no module tables and no `require`.
const { readFileSync, writeFileSync } = require('node:fs');
const path = require('node:path');
const ts = require('typescript');
const { createInliner } = require('./lua-inliner.cjs');
const { toLua } = require('./to-lua.cjs');

const LUA_FOLDER = path.join(__dirname, '../src/redis/lua');

/** The file and all that it imports, imports first, as one module. */
function join(file, seen = new Set()) {
  if (seen.has(file)) return '';
  seen.add(file);
  const source = ts.createSourceFile(file, readFileSync(file, 'utf8'), ts.ScriptTarget.Latest, true);
  return source.statements
    .map((statement) =>
      ts.isImportDeclaration(statement)
        ? join(path.resolve(path.dirname(file), `${statement.moduleSpecifier.text}.ts`), seen)
        : statement.getFullText().replace(/^export /m, ''),
    )
    .join('\n');
}

const compile = (entry, plugins) => toLua(join(path.join(LUA_FOLDER, entry)), plugins);

const scripts = {
  // Nobody reads this one, and it crosses the network whenever Redis has lost it.
  BATCH_SCRIPT: compile('batch.ts', [createInliner()]).replace(/^ +/gm, ''),
  STANDALONE_SCRIPT: compile('standalone.ts', []),
};
const constants = Object.entries(scripts).map(
  ([name, lua]) => `export const ${name}: string = ${JSON.stringify(lua)};\n`,
);
writeFileSync(path.join(LUA_FOLDER, '../scripts.generated.ts'), constants.join(''));
