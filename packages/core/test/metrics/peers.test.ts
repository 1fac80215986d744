import { createLimiter } from '@weirgate/core';
import { openTelemetryMetrics, prometheusMetrics } from '@weirgate/core/metrics';

jest.mock('prom-client', () => jest.requireActual('not-installed'));
jest.mock('@opentelemetry/api', () => jest.requireActual('not-installed'));

test('the entry loads without either library, and a call says which to install', () => {
  const limiter = createLimiter({ policies: {} });
  expect(() => prometheusMetrics(limiter)).toThrow('npm install prom-client');
  expect(() => openTelemetryMetrics(limiter)).toThrow('npm install @opentelemetry/api');
});
