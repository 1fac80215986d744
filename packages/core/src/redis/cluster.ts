// A Cluster as one lane per master, so that a dead shard degrades only its own keys. The user's client supplies the
// slot map and the settings; commands go on our own connections, because it would resend them after a lost reply.
import { once } from 'node:events';
import keySlot from 'cluster-key-slot';
import type { Cluster, Redis } from 'ioredis';
import { TurnedAway } from '../stores/breaker';
import { CONNECT_GRACE_MS } from '../stores/watchdog';
import { OWN_CONNECTION_OPTIONS } from './connection';
import { Lane, type LaneContext } from './lane';
import type { Request } from './script';
import { closedByUser, type Topology } from './topology';

/** The lane for slots that are not on the map yet. Whichever node it reaches redirects. */
const ANY_NODE = '';
const RETRY_MS = 5;
/** Followed however long they take, since a hop may have to connect. Further ones must fit in the timeout. */
const HOPS_ALWAYS_FOLLOWED = 4;

function splitAddress(address: string): { host: string; port: number } {
  const colon = address.lastIndexOf(':');
  return { host: address.slice(0, colon), port: Number(address.slice(colon + 1)) };
}

export class ClusterTopology implements Topology {
  private readonly lanes = new Map<string, Lane>();
  private readonly redirected = new WeakMap<Request, { hops: number; untilMs: number }>();
  /** The client forgets its nodes while it cannot connect. This one's settings still show why. */
  private knownNode: Redis | undefined;
  private closed = false;
  private readonly noteNode = (node: Redis) => void (this.knownNode = node);

  constructor(
    private readonly cluster: Cluster,
    private readonly context: LaneContext,
  ) {
    [this.knownNode] = cluster.nodes();
    cluster.on('+node', this.noteNode);
    if (cluster.status === 'wait') cluster.connect().catch(() => undefined);
  }

  send(request: Request): void {
    this.sendTo(this.cluster.slots[request.slot ?? keySlot(request.tag)]?.[0] ?? ANY_NODE, request, false);
  }

  async close(): Promise<void> {
    this.closed = true;
    await Promise.all([...this.lanes.values()].map((lane) => lane.close()));
    this.cluster.off('+node', this.noteNode);
  }

  private sendTo(address: string, request: Request, asking: boolean): void {
    if (this.closed) return request.fail(new Error('the limiter is closed'));
    let lane = this.lanes.get(address);
    if (!lane) this.lanes.set(address, (lane = this.createLane(address)));
    lane.send(request, asking);
  }

  private createLane(address: string): Lane {
    const { cluster } = this;
    const dial = async () => {
      const nodes = cluster.nodes();
      const same = nodes.find(({ options }) => `${options.host}:${options.port}` === address);
      const model =
        same ?? nodes[Math.floor(Math.random() * nodes.length)] ?? this.knownNode ?? (await this.firstNode());
      const place = address === ANY_NODE ? {} : splitAddress(address);
      const { keyPrefix } = cluster.options;
      return model.duplicate({ ...OWN_CONNECTION_OPTIONS, ...place, keyPrefix });
    };
    const retired = () => {
      if (cluster.status === 'ready') cluster.refreshSlotsCache();
      const mapped = cluster.slots.length > 0;
      const inUse = address !== ANY_NODE && cluster.slots.some(([master]) => master === address);
      if (mapped && !inUse) this.lanes.delete(address);
      return mapped && !inUse;
    };
    const redirect = (request: Request, message: string) => this.redirect(request, message);
    return new Lane(
      { dial, mayRepeat: false, closedByUser: () => closedByUser(cluster), redirect, retired },
      this.context,
    );
  }

  private async firstNode(): Promise<Redis> {
    const signal = AbortSignal.timeout(Math.max(CONNECT_GRACE_MS, this.context.timeoutMs));
    const [node] = (await once(this.cluster, '+node', { signal }).catch(() => [])) as Redis[];
    if (!node) throw new Error('the Cluster client has found no node');
    return node;
  }

  private redirect(request: Request, message: string): void {
    const [kind, , target] = message.split(' ');
    const trip = this.redirected.get(request) ?? {
      hops: 0,
      untilMs: performance.now() + this.context.timeoutMs,
    };
    this.redirected.set(request, trip);
    const tooLong = ++trip.hops > HOPS_ALWAYS_FOLLOWED && performance.now() > trip.untilMs;
    if (kind === 'MOVED' && this.cluster.status === 'ready') this.cluster.refreshSlotsCache();
    if (tooLong) request.fail(new TurnedAway("its key's Cluster slot is still moving"));
    else if (kind === 'TRYAGAIN') setTimeout(() => this.send(request), RETRY_MS);
    else this.sendTo(this.mapAddress(target), request, kind === 'ASK');
  }

  private mapAddress(address: string): string {
    const { natMap } = this.cluster.options;
    const mapped = typeof natMap === 'function' ? natMap(address) : natMap?.[address];
    return mapped ? `${mapped.host}:${mapped.port}` : address;
  }
}
