import { resolve } from 'node:path';
import ts from 'typescript';
import { scratchFolder } from '../run-command';
import { exported } from './support';

const write = scratchFolder();

test('exported code type-checks against the built package', async () => {
  const config = write(
    'limits.yaml',
    `trustProxy: [loopback]
allow: [{ user: 7 }]
routes: { GET /a: 5, GET /b: { cost: { api: 2 }, priority: low } }
policies:
  api: { by: client, window: 1m, defaultPlan: free, plans: { free: { limit: 8 }, staff: unlimited } }
`,
  );
  const files = new Map<string, string>();
  for (const target of ['express', 'nestjs']) {
    for (const args of [
      ['-a', 'lockout', '-l', '5', '-w', '1m', '--cost', '2'],
      ['-c', config],
    ]) {
      // Never written. From the root, `weirgate` resolves to the root package itself.
      files.set(resolve(__dirname, `../../../../exported-${files.size}.ts`), await exported(target, ...args));
    }
  }
  const options = {
    strict: true,
    module: ts.ModuleKind.Node20,
    experimentalDecorators: true,
    skipLibCheck: true,
    noUnusedLocals: true,
    types: ['node'],
  };
  const host = ts.createCompilerHost(options);
  host.readFile = (file) => files.get(file) ?? ts.sys.readFile(file);
  const diagnostics = ts.getPreEmitDiagnostics(ts.createProgram([...files.keys()], options, host));
  expect(ts.formatDiagnostics(diagnostics, host)).toBe('');
}, 120_000);
