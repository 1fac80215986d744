import { randomBytes } from 'node:crypto';
import type { Cluster, Redis } from 'ioredis';
import * as v from 'valibot';
import type { Duration } from '../policy/types';
import { callback, options, validate } from '../policy/validate';
import { Health } from '../stores/breaker';
import { sharedStoreEntries } from '../stores/names';
import type { SharedStore } from '../stores/types';
import { Batcher, slotOf } from './batcher';
import { fleetScripts } from './fleet-scripts';
import type { LaneContext } from './lane';
import { toBytes, type Request } from './script';
import { readTarget } from './target';
import type { Topology } from './topology';

export interface RedisStoreOptions {
  /** Starts every key. Instances with the same prefix are one fleet. Default `'wg'`. */
  prefix?: string;
  /** How long Redis may stay silent before a call is given up. Default `'100ms'`. */
  timeout?: Duration;
  /** For tests only: replaces Redis's clock with milliseconds since 1970. */
  clock?: () => number;
}

const optionsSchema = options({ ...sharedStoreEntries, clock: v.optional(callback<() => number>()) });

/**
 * Counts in Redis, exactly, for a whole fleet. It connects with its first limiter and disconnects with its last;
 * a client that you pass in supplies the settings, and stays yours to close.
 */
export function redisStore(target: string | Redis | Cluster, given: RedisStoreOptions = {}): SharedStore {
  const { isCluster, connect } = readTarget(target);
  const { timeout, clock, ...settings } = validate(optionsSchema, given, ['redisStore']);
  const prefix = toBytes(settings.prefix);
  const health = new Health();
  const instanceId = randomBytes(9).toString('base64url');
  const context: LaneContext = {
    prefix,
    instanceId,
    testClock: clock,
    lastBatchId: 0,
    timeoutMs: timeout,
    health,
  };
  let topology: Topology | undefined;
  const send = (request: Request) =>
    topology ? topology.send(request) : request.fail(new Error('the limiter is closed'));
  const batcher = new Batcher(context, isCluster, send);

  return {
    shared: true,
    ...fleetScripts(prefix, instanceId, send),
    instanceId,
    nowMs: clock ?? (() => performance.now()),
    objection: () => undefined,
    groupOf: isCluster ? slotOf : undefined,
    send: (operation, claims, done) => batcher.add(operation, claims, done),
    watch: (watcher) =>
      health.watch(
        watcher,
        () => (topology = connect(context)),
        () => {
          batcher.flush();
          topology = undefined;
        },
      ),
  };
}
