import { createHash } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { Identity } from '@weirgate/core';
import { compileAccessList, createClientFinder } from '@weirgate/core/http';
import { addressId, type CompiledPolicy, detach, parseAddress } from '@weirgate/core/internal';
import type { LogEntry, Problem } from '../logs/types';
import type { Setup } from '../setup';

const MAX_CACHED_CLIENTS = 50_000;
/** Each may keep alive the chunks that its latest lines came in. */
const MAX_CACHED_PROXIES = 64;
const MAX_NAME_LENGTH = 100;
const EVERYONE: Identity = { kind: 'global', id: 'all' };
/** What Apache logs with `HostnameLookups`. */
const HOST_NAME = /^(?=.*[a-z])[\w-][\w.-]{0,252}$/i;
/** Shorter API keys are taken for ids. */
const SECRET_LENGTH = 16;

export type Kind = 'user' | 'apiKey' | 'tenant';

/** Who sent a request, as the server would have seen it. It holds no slice of the log. */
export interface Client extends Readonly<Record<Kind, Identity | undefined>> {
  readonly ip: Identity;
  readonly plan: string | undefined;
  readonly listed: 'allow' | 'deny' | undefined;
  /** Its place among those sent between threads, if it has been. */
  index: number;
}

type Ids = Record<Kind | 'plan', string | undefined>;

const identity = (kind: Kind, id: string | undefined) => (id === undefined ? undefined : { kind, id });

export const clientOf = (
  ip: string,
  { user, apiKey, tenant, plan }: Ids,
  listed: Client['listed'],
): Client => ({
  ip: { kind: 'ip', id: ip },
  user: identity('user', user),
  apiKey: identity('apiKey', apiKey),
  tenant: identity('tenant', tenant),
  plan,
  listed,
  index: 0,
});

/** The first of `by` that the client has, else its address. */
export function keyOf(client: Client, by: CompiledPolicy['by']): Identity {
  for (const source of by ?? []) {
    const key = source === 'global' ? EVERYONE : client[source as Kind | 'ip'];
    if (key !== undefined) return key;
  }
  return client.ip;
}

const abridge = (id: string, shown: number) =>
  `${id.slice(0, shown)}...${createHash('sha256').update(id).digest('hex').slice(0, 12)}`;

/** Tells clients apart, but never spells out what could be a secret. */
export function nameOf({ kind, id }: Identity): string {
  if (kind === 'ip') return id;
  if (kind === 'apiKey' && id.length >= SECRET_LENGTH) return `apiKey ${abridge(id, 4)}`;
  return `${kind} ${id.length > MAX_NAME_LENGTH ? abridge(id, 40) : id}`;
}

/** Finds each entry's client with the server's own address code and lists. */
export function createClients({ config, engine }: Setup, forwardedHeader: string | undefined) {
  const finder = createClientFinder(
    { trustProxy: config.trustProxy, clientIpHeader: forwardedHeader },
    () => false,
    engine,
  );
  const lists = (['deny', 'allow'] as const)
    .filter((name) => config[name])
    .map((name) => ({
      name,
      list: compileAccessList(config[name]!),
    }));
  const cache = new Map<string, Client>();
  /** What the log has shown at least once. */
  const seen = new Set<Kind | 'plan' | 'forwardedFor' | 'hostName'>();
  /** Each stands for a proxy's connection, about which the finder remembers what it worked out. */
  const sockets = new Map<string, Socket>();

  function behindProxy(socket: Socket, forwardedFor: string) {
    seen.add('forwardedFor');
    const raw = { headers: {} } as IncomingMessage;
    raw.headers[finder.header] = forwardedFor;
    const { address, identity } = finder.find({ request: undefined, raw, socket })!;
    return { address, id: identity.id };
  }

  function locate({ peer, forwardedFor }: LogEntry) {
    const known = forwardedFor !== undefined && sockets.get(peer);
    if (known) return behindProxy(known, forwardedFor);
    const remoteAddress = peer.startsWith('unix:') ? '127.0.0.1' : peer;
    const address = parseAddress(remoteAddress);
    if (address === undefined) {
      if (!HOST_NAME.test(peer)) return undefined;
      seen.add('hostName');
      return { address, id: detach(peer.toLowerCase()) };
    }
    if (forwardedFor === undefined) return { address, id: addressId(address, engine.ipv6Prefix) };
    const socket = { remoteAddress } as Socket;
    if (sockets.size >= MAX_CACHED_PROXIES) sockets.clear();
    sockets.set(peer, socket);
    return behindProxy(socket, forwardedFor);
  }

  function kept(field: keyof Ids, text: string | undefined): string | undefined {
    if (text === undefined) return undefined;
    seen.add(field);
    return detach(text);
  }

  function create(entry: LogEntry, user: string | undefined): Client | undefined {
    const place = locate(entry);
    if (place === undefined) return undefined;
    const ids = {
      user: kept('user', user),
      apiKey: kept('apiKey', entry.apiKey),
      tenant: kept('tenant', entry.tenant),
      plan: kept('plan', entry.plan),
    };
    const listed = lists.find(
      ({ list }) =>
        (place.address !== undefined && list.hasAddress(place.address)) ||
        list.kinds.some((kind) => list.hasId(kind, ids[kind] ?? '')),
    );
    return clientOf(place.id, ids, listed?.name);
  }

  return {
    seen,
    find(entry: LogEntry): Client | Problem {
      const { peer, forwardedFor, apiKey, tenant, plan } = entry;
      // A server logs the name that was tried even when the password was wrong.
      const user = entry.status === 401 ? undefined : entry.user;
      const plain = (forwardedFor ?? user ?? apiKey ?? tenant ?? plan) === undefined;
      const key = plain
        ? peer
        : `${peer}\n${forwardedFor ?? ''}\n${user ?? ''}\n${apiKey ?? ''}\n${tenant ?? ''}\n${plan ?? ''}`;
      let client = cache.get(key);
      if (client !== undefined) return client;
      client = create(entry, user);
      if (client === undefined) return "the client's address is neither an IP address nor a host name";
      if (cache.size >= MAX_CACHED_CLIENTS) cache.clear();
      if (key.length <= 512) cache.set(key === client.ip.id ? client.ip.id : detach(key), client);
      return client;
    },
  };
}
