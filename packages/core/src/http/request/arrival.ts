import type { IncomingMessage } from 'node:http';
import type { Socket } from 'node:net';
import type { RouteTable } from '../routing/routes';
import type { Framework } from '../types';
import { Exchange } from './exchange';

/** A request as one stage meets it. */
export class Arrival<Request, Response> {
  readonly raw: IncomingMessage | undefined;
  readonly socket: Socket | undefined;
  readonly exchange: Exchange | undefined;
  readonly #framework: Framework<Request, Response>;
  #paths: readonly string[] | undefined = undefined;

  constructor(
    framework: Framework<Request, Response>,
    readonly request: Request,
    readonly response: Response | undefined,
  ) {
    const socket = (this.socket = (this.raw = framework.rawRequest(request))?.socket);
    this.exchange =
      socket && response !== undefined ? new Exchange(socket, framework.rawResponse(response)) : undefined;
    this.#framework = framework;
  }

  get method(): string {
    return this.raw?.method ?? '';
  }

  get paths(): readonly string[] {
    return (this.#paths ??= this.raw ? this.#framework.paths(this.request) : []);
  }

  /** The pattern of the route that the stage was placed on. */
  get placedOn(): string | undefined {
    return this.#framework.route?.(this.request);
  }

  match(table: RouteTable | undefined) {
    return table?.match(this.method, this.paths, this.#framework.emptyParameters);
  }
}
