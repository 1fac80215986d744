import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import { addressId, parseAddress, type Address } from '../../identity/address';
import type { Identity } from '../../identity/types';
import type { Engine } from '../../limiter/engine-types';
import type { Explanation } from '../types';
import { FORWARDING_HEADERS, formatOf, X_FORWARDED_FOR } from './forwarding';
import { compileTrust, followFramework, isInternal, MAX_HOPS, trustsEverything, type Trust } from './trust';

/** Where a request came from. Lists match `address`; limits count `identity`, which groups IPv6. */
export interface Client {
  readonly address: Address;
  readonly identity: Identity;
}

/** What has been worked out for a socket. A proxy's next request, or a later stage, often repeats the header. */
interface Connection {
  readonly peer: Client;
  readonly ipv6Prefix: number;
  header: string | undefined;
  trust: Trust | undefined;
  client: Client;
}

type Hops = Explanation['hops'][number][];

interface Origin<Request> {
  readonly request: Request;
  readonly raw: IncomingMessage | undefined;
  readonly socket: Socket | undefined;
}

export interface ClientFinder<Request> {
  readonly header: string;
  /** Undefined where there is no connection, as for a microservice message. */
  find(origin: Origin<Request>): Client | undefined;
  /** The hops that `find` walks, from the socket's peer to the client. */
  trace(origin: Origin<Request>): Hops;
}

const LOOPBACK = parseAddress('127.0.0.1')!;
const UNKNOWN = parseAddress('0.0.0.0')!;

function peerOf(socket: Socket): Address {
  if (socket.remoteAddress !== undefined) return parseAddress(socket.remoteAddress) ?? UNKNOWN;
  // A Unix socket has no address at either end. A TCP connection that was reset must not pass for one.
  return socket.localAddress === undefined && !socket.destroyed ? LOOPBACK : UNKNOWN;
}

export function createClientFinder<Request>(
  { trustProxy, clientIpHeader: name = X_FORWARDED_FOR }: { trustProxy?: unknown; clientIpHeader?: string },
  frameworkSetting: (request: Request) => unknown,
  engine: Engine,
): ClientFinder<Request> {
  const { log } = engine;
  const format = formatOf(name);
  const connections = new WeakMap<Socket, Connection>();
  const ownTrust = trustProxy === undefined ? undefined : compileTrust(trustProxy);
  let followed: { setting: unknown; trust: Trust } | undefined;

  if (ownTrust && trustsEverything(ownTrust)) {
    log.warnOnce(
      'WEIRGATE_TRUSTS_EVERY_PROXY',
      "trustProxy covers every address, so a client can choose its own. List only your proxies' CIDRs.",
    );
  }

  function trustFor(request: Request): Trust {
    if (ownTrust) return ownTrust;
    const setting = frameworkSetting(request);
    if (!followed || followed.setting !== setting)
      followed = { setting, trust: followFramework(setting, log) };
    return followed.trust;
  }

  function warnIgnored(header: string, why: string): void {
    // `trustProxy: false` says that there is no proxy, so such a header is the client's own invention.
    if (trustProxy === false) return;
    const message = `The ${header} header is ignored, so all clients behind that proxy share one budget. ${why}`;
    log.warnOnce('WEIRGATE_FORWARDING_IGNORED', message);
  }

  /** Walks left from the peer while the hop is trusted. A hop that is no address leaves the last trusted one. */
  function walk(peer: Address, header: string, trust: Trust, hops?: Hops): Address {
    let address = peer;
    let end = header.length;
    for (let hop = 0, elements = 0; ; hop++) {
      const trusted = trust(address, hop);
      hops?.push({ address: address.toString(), trusted });
      if (!trusted) {
        if (end > 0 && (hop === 0 || isInternal(address))) {
          warnIgnored(name, `If ${address.toString()} is your proxy, add it to trustProxy.`);
        }
        return address;
      }
      let element = '';
      while (element === '' && end > 0 && elements++ < MAX_HOPS) {
        const start = format.startOf(header, end);
        element = header.slice(start, end).trim();
        end = start - 1;
      }
      const next = parseAddress(format.nodeOf(element));
      if (!next) return address;
      address = next;
    }
  }

  const clientAt = (address: Address): Client => ({
    address,
    identity: { kind: 'ip', id: addressId(address, engine.ipv6Prefix) },
  });

  function connect(raw: IncomingMessage, socket: Socket): Connection {
    const peer = clientAt(peerOf(socket));
    const connection = {
      peer,
      ipv6Prefix: engine.ipv6Prefix,
      header: undefined,
      trust: undefined,
      client: peer,
    };
    connections.set(socket, connection);
    const other = raw.headers[name] === undefined && FORWARDING_HEADERS.find((each) => each in raw.headers);
    if (other) warnIgnored(other, `If your proxy sets it, use clientIpHeader: '${other}' with trustProxy.`);
    return connection;
  }

  function connectionOf(raw: IncomingMessage, socket: Socket): Connection {
    const known = connections.get(socket);
    return known?.ipv6Prefix === engine.ipv6Prefix ? known : connect(raw, socket);
  }

  return {
    header: name,
    find({ request, raw, socket }) {
      if (!raw || !socket) return undefined;
      const connection = connectionOf(raw, socket);
      const header = raw.headers[name]?.toString();
      if (header === undefined) return connection.peer;
      const trust = trustFor(request);
      if (connection.header !== header || connection.trust !== trust) {
        connection.client = clientAt(walk(connection.peer.address, header, trust));
        connection.header = header;
        connection.trust = trust;
      }
      return connection.client;
    },
    trace({ request, raw, socket }) {
      if (!raw || !socket) return [];
      const hops: Hops = [];
      walk(
        connectionOf(raw, socket).peer.address,
        raw.headers[name]?.toString() ?? '',
        trustFor(request),
        hops,
      );
      return hops;
    },
  };
}
