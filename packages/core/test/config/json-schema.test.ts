import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { loadConfig } from '@weirgate/core/config';
import Ajv from 'ajv';
import { parse } from 'yaml';
import { jsonSchemaOf } from '../../scripts/config-schema.cjs';
import { configSchema } from '../../src/config/schema';
import { scratchFolder } from './files';

const { save } = scratchFolder();
const schema = JSON.parse(JSON.stringify(jsonSchemaOf(configSchema)));
const fits = new Ajv({ allowUnionTypes: true }).compile(schema);

const API = 'policies: { api: { limit: 5, window: 1m } }\n';
const policy = (options) => `policies: { api: { ${options} } }`;

test.each([
  readFileSync(join(__dirname, 'limits.yaml'), 'utf8'),
  policy('limit: "5", window: 1 minute, by: [apiKey, ip]'),
  policy('window: calendar-month, by: user, defaultPlan: Förmån, plans: { Förmån: { limit: 1 } }'),
  policy('algorithm: adaptive, floor: 2, shared: true'),
  `${API}$schema: ./schema.json`,
  `${API}routes: { GET /a: { cost: 2, priority: low }, GET /b: { cost: { api: 2 } }, GET /c: "3" }`,
  `${API}defaults: api\nexempt: /metrics\nheaders: false\ntrustProxy: false`,
  `${API}trustProxy: [private, 192.0.2.0/24]\nclientIpHeader: CF-Connecting-IP\nheaders: split`,
  `${API}trustProxy: loopback\nallow: [tenant: 7, ip: 192.0.2.1]\nmode: shadow\ninstances: 4`,
])('editors accept what loadConfig accepts: %j', (text) => {
  expect(loadConfig(save('good.yaml', text)).policies).toHaveProperty('api');
  fits(parse(text));
  expect(fits.errors).toBeNull();
});

test.each([
  'edge: [api]',
  policy('limt: 5, window: 1m'),
  policy('limit: many, window: 1m'),
  policy('limit: 5, window: 60'),
  policy('limit: 5, window: 1m, by: email'),
  policy('limit: 5, window: 1m, algorithm: bucket'),
  policy('limit: 5, window: 1m, count: failures, isFailure: status'),
  policy('window: 1m, by: user, plans: { free: { limt: 1 } }'),
  `${API}trustproxy: 1`,
  `${API}trustProxy: true`,
  `${API}headers: [ietf, draft-7]`,
  `${API}deny: [name: ann]`,
  `${API}routes: { GET /a: cheap }`,
])('editors flag what loadConfig refuses: %j', (text) => {
  expect(() => loadConfig(save('bad.yaml', text))).toThrow('WEIRGATE_BAD_CONFIG');
  expect(fits(parse(text))).toBe(false);
});

test('options carry descriptions, and functions are not offered', () => {
  const { properties } = schema.properties.policies.additionalProperties;
  expect(properties.capacity.description).toContain("bucket's size");
  expect(properties).not.toHaveProperty('isFailure');
});
