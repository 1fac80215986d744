// The script behind `redisStore`. It runs a batch's calls at one time, unless the batch is late or has run before.
import { APPLIED, LATE, MARKER_GRACE_MS, REPEATED } from '../protocol';
import { runCalls } from './calls';
import { readMicros } from './clock';
import { keys } from './list';
import { reply } from './reply';
import { batchId, deadlineMs, keyCount, testClockMs } from './request';

/** Under a test clock keys must outlast the test, however slowly that clock moves. */
const TEST_CLOCK_MARGIN_MS = 600_000;

const micros = readMicros();
const serverMs = Math.floor(micros / 1000);

/** Writing the marker first also fails the whole batch, before any charge, on a full server or a replica. */
function admitBatch(): number {
  const marker = keys.get(keyCount + 1) as string | undefined;
  if (deadlineMs > 0 && serverMs >= deadlineMs)
    return marker !== undefined && redis.call('EXISTS', marker) === 1 ? REPEATED : LATE;
  if (marker === undefined) return APPLIED;
  const lapsesAtMs = string.format('%d', Math.max(deadlineMs, serverMs) + MARKER_GRACE_MS);
  return redis.call('SET', marker, '1', 'NX', 'PXAT', lapsesAtMs) === false ? REPEATED : APPLIED;
}

const status = admitBatch();
reply.set(1, status);
reply.set(2, batchId);
reply.set(3, micros);
if (status === APPLIED && keyCount > 0) {
  const onTestClock = testClockMs >= 0;
  runCalls(
    onTestClock ? testClockMs : serverMs,
    onTestClock ? serverMs - testClockMs + TEST_CLOCK_MARGIN_MS : 0,
    micros,
  );
}
