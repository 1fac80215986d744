// All traffic to one Redis server: its connection, queue, deadline and breaker.
import type { Redis } from 'ioredis';
import { Breaker, TurnedAway, type Health } from '../stores/breaker';
import { MAX_QUEUED_CALLS, Queue } from '../stores/queue';
import { CONNECT_GRACE_MS, Watchdog } from '../stores/watchdog';
import { messageOf } from '../support/errors';
import { Batch, type BatchContext } from './batch';
import { Connection } from './connection';
import { classify } from './failures';
import { rightsCheck } from './rights';
import type { Request } from './script';

/** A few milliseconds of Redis's time, so that a flood waits here rather than past its deadline there. */
const MAX_CLAIMS_IN_FLIGHT = 1024;
/** A script call costs Redis several claims' time, however few it holds. */
const MAX_REQUESTS_IN_FLIGHT = 128;
/** While the server's clock is unknown, a batch goes with this deadline, and comes back uncharged with the time. */
const LONG_AGO_MS = 1;
/** A server that keeps answering, but takes this many timeouts to do it, is down too. */
const TIMEOUTS_UNTIL_TOO_SLOW = 5;

const REDIRECTION = /^(MOVED|ASK|TRYAGAIN) /;

/** How a lane reaches its server. */
export interface Route {
  /** A new client with `OWN_CONNECTION_OPTIONS`, not yet connected. */
  dial(): Redis | Promise<Redis>;
  /** True where a request could reach the server twice. */
  readonly mayRepeat: boolean;
  /** Why this route may not be used, if the user has closed the client behind it. */
  closedByUser(): Error | undefined;
  /** Cluster: takes over a request that belongs elsewhere. */
  redirect?(request: Request, message: string): void;
  /** Cluster: called before each probe. True if this server no longer holds any keys. */
  retired?(): boolean;
}

export interface LaneContext extends BatchContext {
  readonly timeoutMs: number;
  readonly health: Health;
}

interface Flight {
  readonly request: Request;
  readonly asking: boolean;
  sendSource: boolean;
  /** After it came too late, the length of that round trip: the next deadline is that much later. */
  slackMs: number;
  /** The watchdog's `waitedMs` when it was sent. */
  waitedFromMs: number;
}

const flightOf = (request: Request, asking = false, sendSource = false): Flight => ({
  request,
  asking,
  sendSource,
  slackMs: 0,
  waitedFromMs: 0,
});

export class Lane {
  readonly breaker: Breaker;
  private readonly watchdog: Watchdog;
  private readonly queue = new Queue<Flight>();
  /** Oldest first. A long-lived Set or Map would carry each batch that passes through it into V8's old generation. */
  private readonly inFlight: Flight[] = [];
  private queuedClaims = 0;
  private claimsInFlight = 0;
  private connection: Connection | undefined;
  /** Set while a connection is being made and tried. Requests wait in the queue. */
  private opening: { end(error: Error | undefined): void; reject(error: Error): void } | undefined;
  private everOpened = false;
  /** Server time less ours. Never above the truth, so deadlines err early. */
  private clockOffsetMs: number | undefined;
  private probeTag = 'probe';
  private whenIdle: (() => void) | undefined;

  constructor(
    private readonly route: Route,
    private readonly context: LaneContext,
  ) {
    this.watchdog = new Watchdog(context.timeoutMs, (error) => this.fail(error));
    this.breaker = new Breaker(context.health, () => this.probe());
  }

  /** `asking` follows a Cluster's ASK redirection. */
  send(request: Request, asking = false): void {
    if (this.breaker.error) return request.fail(this.breaker.error);
    if (this.queuedClaims >= MAX_QUEUED_CALLS)
      return request.fail(new TurnedAway('too many calls are waiting for Redis'));
    this.probeTag = request.tag;
    this.enqueue(flightOf(request, asking));
  }

  /** Lets the calls already made finish, then closes. */
  async close(): Promise<void> {
    if (!this.breaker.error && this.inFlight.length + this.queue.length > 0) {
      await new Promise<void>((resolve) => (this.whenIdle = resolve));
    }
    this.breaker.stop();
    this.fail(this.breaker.error!);
  }

  private enqueue(flight: Flight): void {
    this.queue.push(flight);
    this.queuedClaims += flight.request.size;
    if (this.connection || this.opening) return this.pump();
    // A connection that closed while idle is made again within the usual deadline, and is no outage.
    this.open(!this.everOpened).then(
      () => this.pump(),
      () => undefined,
    );
  }

  private pump(): void {
    if (this.opening || !this.connection) return;
    const closed = this.route.closedByUser();
    if (closed) return this.fail(closed);
    while (
      this.queue.length > 0 &&
      this.claimsInFlight < MAX_CLAIMS_IN_FLIGHT &&
      this.inFlight.length < MAX_REQUESTS_IN_FLIGHT
    ) {
      const flight = this.queue.shift()!;
      this.queuedClaims -= flight.request.size;
      this.transmit(flight, this.connection);
    }
    if (this.inFlight.length === 0) this.whenIdle?.();
  }

  private transmit(flight: Flight, connection: Connection): void {
    const { request } = flight;
    const { client } = connection;
    const sentAtMs = performance.now();
    const giveUpAtMs = this.watchdog.expect(sentAtMs, flight.slackMs);
    const offsetMs = this.clockOffsetMs;
    const deadlineMs = this.opening ? 0 : offsetMs === undefined ? LONG_AGO_MS : giveUpAtMs + offsetMs;
    const input = request.encode({ deadlineMs, mayRepeat: this.route.mayRepeat });
    // Small batches that come in the same tick, as a Cluster's slots do, share one write.
    const othersFollow = this.inFlight.length > 0 || this.route.redirect !== undefined;
    if (othersFollow && request.size < 16 && client.stream.writableCorked === 0) corkForThisTick(client);
    flight.waitedFromMs = this.watchdog.waitedMs;
    this.inFlight.push(flight);
    this.claimsInFlight += request.size;
    if (flight.asking) client.asking().catch(() => undefined);
    connection.run(request.script, flight.sendSource, input).then(
      (reply) => this.land(flight, sentAtMs, reply, undefined),
      (error) => this.land(flight, sentAtMs, undefined, error),
    );
  }

  private land(flight: Flight, sentAtMs: number, reply: unknown, error: unknown): void {
    if (!this.inFlight.includes(flight)) return;
    if (this.watchdog.waitedMs - flight.waitedFromMs > TIMEOUTS_UNTIL_TOO_SLOW * this.watchdog.patienceMs)
      return this.fail(
        new Error(`answers take over ${TIMEOUTS_UNTIL_TOO_SLOW * this.watchdog.patienceMs} ms`),
      );
    const nowMs = performance.now();
    let finished: boolean;
    try {
      finished =
        error === undefined
          ? this.accept(flight.request, reply, sentAtMs, nowMs)
          : this.reject(flight, error);
    } catch (failure) {
      return this.fail(failure);
    }
    this.inFlight.splice(this.inFlight.indexOf(flight), 1);
    this.claimsInFlight -= flight.request.size;
    this.watchdog.heard(nowMs, this.inFlight.length > 0);
    if (!finished && this.connection) {
      flight.slackMs = nowMs - sentAtMs;
      this.transmit(flight, this.connection);
    }
    this.pump();
  }

  private accept(request: Request, reply: unknown, sentAtMs: number, nowMs: number): boolean {
    if (request.size > 0) this.context.health.answered(nowMs - sentAtMs);
    return request.accept(reply, {
      elapsedMs: nowMs - sentAtMs,
      noteServerTime: (serverMs) => {
        // The server read its clock between our two readings. An offset beyond that means its clock stepped.
        const known = this.clockOffsetMs ?? Infinity;
        this.clockOffsetMs =
          known > serverMs - sentAtMs ? serverMs - nowMs : Math.max(known, serverMs - nowMs);
      },
    });
  }

  /** Only an error that proves the script did not run lets it be sent again. */
  private reject(flight: Flight, error: unknown): boolean {
    const message = messageOf(error);
    if (message.startsWith('NOSCRIPT') && !flight.sendSource) return !(flight.sendSource = true);
    if (!this.route.redirect || !REDIRECTION.test(message)) throw error;
    // Nothing but the probe flies while opening, and a node that redirects it is up.
    if (this.opening) this.opening.end(undefined);
    else this.route.redirect(flight.request, message);
    return true;
  }

  /** Connects, tries the rights, and runs an empty batch, which loads the script, reads the clock and writes. */
  private open(patient: boolean): Promise<void> {
    const { timeoutMs } = this.context;
    return new Promise((resolve, reject) => {
      const current = (): boolean => this.opening === opening;
      const tried = (error: Error | undefined) => {
        if (!current()) return;
        if (error) return this.fail(error);
        this.opening = undefined;
        this.everOpened = true;
        this.watchdog.patienceMs = timeoutMs;
        resolve();
      };
      const opening = (this.opening = { end: tried, reject });
      this.watchdog.patienceMs = patient ? Math.max(CONNECT_GRACE_MS, timeoutMs) : timeoutMs;
      this.watchdog.expect(performance.now());
      this.connect(current).then((connection) => {
        if (!connection || !current()) return;
        // A server that connects but answers too slowly is still down.
        if (this.breaker.error) this.watchdog.patienceMs = timeoutMs;
        this.watchdog.heard(performance.now(), true);
        const probe = new Batch(this.context, this.probeTag);
        probe.add(0, [], tried);
        const rights = rightsCheck(this.context.prefix, this.probeTag, !this.route.redirect);
        this.transmit(flightOf(rights, false, true), connection);
        this.transmit(flightOf(probe), connection);
      }, tried);
    });
  }

  private async connect(stillWanted: () => boolean): Promise<Connection | undefined> {
    const closed = this.route.closedByUser();
    if (closed) throw closed;
    const client = await this.route.dial();
    if (!stillWanted()) return undefined;
    this.clockOffsetMs = undefined;
    const connection = (this.connection = new Connection(client, (error) => {
      if (this.inFlight.length > 0 || this.opening) this.fail(error);
      else this.disconnect();
    }));
    await connection.ready;
    return connection;
  }

  private async probe(): Promise<void> {
    if (!this.route.retired?.()) await this.open(true);
  }

  private disconnect(): void {
    this.connection?.drop();
    this.connection = undefined;
  }

  /** Opens the breaker and fails every waiting call. Whatever Redis still holds of them is past its deadline. */
  private fail(cause: unknown): void {
    const error = classify(cause);
    const flights = [...this.inFlight.splice(0), ...this.queue.drain()];
    const { opening } = this;
    this.opening = undefined;
    this.claimsInFlight = this.queuedClaims = 0;
    this.watchdog.stop();
    this.disconnect();
    this.breaker.open(error);
    opening?.reject(error);
    for (const { request } of flights) request.fail(error);
    this.whenIdle?.();
  }
}

function corkForThisTick({ stream }: Redis): void {
  stream.cork();
  process.nextTick(() => stream.uncork());
}
