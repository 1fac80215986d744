export { openTelemetryMetrics, type OpenTelemetryOptions } from './open-telemetry';
export { prometheusMetrics, type PrometheusOptions } from './prometheus';
