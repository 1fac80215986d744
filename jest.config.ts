import type { Config } from 'jest';

// `npm test` runs the quick suites and `npm run test:full` the *.full.test.ts ones. A file that is named on
// the command line runs under either, and plain `jest` runs everything.
const namesAFile = process.argv.some((argument) => /\.test(\.ts)?$|\.full$/.test(argument));
const script = namesAFile ? undefined : process.env.npm_lifecycle_event;
const files = script === 'test:full' ? '*.full.test.ts' : '*.test.ts';

const config: Config = {
  testMatch: [`<rootDir>/{packages,examples}/*/test/**/${files}`, `<rootDir>/test/**/${files}`],
  testPathIgnorePatterns: ['/node_modules/', ...(script === 'test' ? ['\\.full\\.test\\.ts$'] : [])],
  modulePathIgnorePatterns: ['<rootDir>/.cache/', '<rootDir>/dist/', '<rootDir>/packages/[^/]+/dist/'],
  testTimeout: 30_000,
  transform: {
    '^.+\\.[tj]s$': [
      '@swc/jest',
      {
        jsc: {
          target: 'es2022',
          parser: { syntax: 'typescript', decorators: true },
          transform: { legacyDecorator: true, decoratorMetadata: true },
        },
        module: { type: 'commonjs' },
      },
    ],
  },
  // Nest 12 and a few of Fastify's parts ship as ES modules, which Jest's loader cannot require.
  transformIgnorePatterns: [
    '^(?!.*/node_modules/(@nestjs|path-to-regexp|cookie|set-cookie-parser)/).*/node_modules/',
  ],
  moduleNameMapper: {
    '^#digest$': '<rootDir>/packages/core/src/digest/node.ts',
    '^weirgate$': '<rootDir>/packages/core/src/index.ts',
    '^weirgate/(express|nestjs|client)$': '<rootDir>/packages/$1/src/index.ts',
    '^weirgate/([^/]+)$': '<rootDir>/packages/core/src/$1/index.ts',
    '^@weirgate/([^/]+)$': '<rootDir>/packages/$1/src/index.ts',
    '^@weirgate/([^/]+)/([^/]+)$': '<rootDir>/packages/$1/src/$2/index.ts',
    '^(\\.{1,2}/.*)\\.js$': '$1',
  },
  coverageProvider: 'v8',
};

module.exports = config;
