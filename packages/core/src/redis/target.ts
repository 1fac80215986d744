// Reads what `redisStore` was pointed at.
import { Redis, type Cluster } from 'ioredis';
import { ConfigError } from '../policy/validate';
import { ClusterTopology } from './cluster';
import { OWN_CONNECTION_OPTIONS } from './connection';
import type { LaneContext } from './lane';
import { oneServer, usersServer, type Topology } from './topology';

const EXAMPLE = "a URL such as 'redis://127.0.0.1:6379', or an ioredis client or Cluster";

const fault = (problem: string) => new ConfigError(['redisStore'], problem);

function isEncoded(text: string): boolean {
  try {
    decodeURIComponent(text);
    return true;
  } catch {
    return false;
  }
}

/** Gives the URL's standard spelling: ioredis 5 reads `REDISS://` as no TLS. An error never repeats the password. */
function readUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (!url || !/^rediss?:$/.test(url.protocol) || url.hostname === '') {
    throw fault(`this is no redis:// or rediss:// URL. Give ${EXAMPLE}, and percent-encode the password.`);
  }
  if (url.hash !== '' || !isEncoded(url.username + url.password)) {
    throw fault("the URL holds a bare '#' or '%'. Percent-encode the password.");
  }
  if (!/^(\/\d*)?$/.test(url.pathname)) throw fault("the URL's path must be a database number, as in '/0'.");
  return url.href;
}

export function readTarget(target: unknown): {
  isCluster: boolean;
  connect: (context: LaneContext) => Topology;
} {
  if (target === undefined || target === null || target === '') {
    throw fault(
      `got ${target === '' ? 'an empty string' : target}: is the environment variable set? Give ${EXAMPLE}.`,
    );
  }
  if (typeof target === 'string') {
    const url = readUrl(target.trim());
    return {
      isCluster: false,
      connect: (context) => oneServer(() => new Redis(url, OWN_CONNECTION_OPTIONS), context),
    };
  }
  const client = target as Redis | Cluster;
  if (typeof client.callBuffer !== 'function') throw fault(`this is no ioredis client. Give ${EXAMPLE}.`);
  if (!client.isCluster)
    return { isCluster: false, connect: (context) => usersServer(client as Redis, context) };
  if (/[{}]/.test(client.options.keyPrefix ?? '')) {
    throw fault("the Cluster's keyPrefix holds a brace, which would pin every key to one slot. Remove it.");
  }
  return { isCluster: true, connect: (context) => new ClusterTopology(client as Cluster, context) };
}
