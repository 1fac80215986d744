// Adds the files that are not code to the build: the JSON Schema and the alert rules.
const { copyFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { configSchema } = require('../dist/config/schema.js');
const { jsonSchemaOf } = require('./config-schema.cjs');

const root = join(__dirname, '..');
writeFileSync(
  join(root, 'dist/config/schema.json'),
  `${JSON.stringify(jsonSchemaOf(configSchema), null, 2)}\n`,
);
copyFileSync(join(root, 'src/metrics/alerts.yml'), join(root, 'dist/metrics/alerts.yml'));
