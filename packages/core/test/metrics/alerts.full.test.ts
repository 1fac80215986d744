import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { createLimiter } from '@weirgate/core';
import { prometheusMetrics } from '@weirgate/core/metrics';
import { Registry } from 'prom-client';
import { findProgram } from '../../../../test/support/programs';

const rules = join(__dirname, '../../src/metrics/alerts.yml');

function promtool(args: string[], input?: string) {
  const { status, stdout, stderr } = spawnSync(findProgram('promtool'), args, { input, encoding: 'utf8' });
  return { status, output: stdout + stderr };
}

async function scrape() {
  const limiter = createLimiter({ policies: { 'GET "quoted" \\': { limit: 1, window: '1h' } } });
  const registry = new Registry();
  prometheusMetrics(limiter, { registry });
  for (let i = 0; i < 2; i++) await limiter.consume('GET "quoted" \\', 'k', { route: '/a"\n' });
  return registry.metrics();
}

test('promtool accepts the rules', () => {
  expect(promtool(['check', 'rules', rules])).toEqual({
    status: 0,
    output: expect.stringContaining('5 rules'),
  });
});

test('the alerts fire when they should, and only then', () => {
  const result = promtool(['test', 'rules', join(__dirname, 'alerts.cases.yml')]);
  expect(result).toEqual({ status: 0, output: expect.stringContaining('SUCCESS') });
});

test('promtool accepts a real scrape', async () => {
  expect(promtool(['check', 'metrics'], await scrape())).toEqual({ status: 0, output: '' });
});

test('every metric that the rules name is one that is exported', async () => {
  const text = await scrape();
  const names = new Set(readFileSync(rules, 'utf8').match(/(?<![:\w])weirgate_\w+/g));
  expect(names.size).toBe(4);
  for (const name of names) expect(text).toContain(`# TYPE ${name} `);
});
