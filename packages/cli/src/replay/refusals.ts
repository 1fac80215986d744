import type { Identity } from '@weirgate/core';
import { nameOf } from './clients';
import type { LoggedRequest } from './requests';
import { createTally } from './tally';

export const MAX_TALLY_ROWS = 20_000;
const MAX_ROUTES_PER_CLIENT = 12;

/** One way of being refused: a policy for one reason, or the deny list. */
export interface Cause {
  readonly policy: string;
  readonly reason: string;
  /** True for a shadow policy, which only would have refused. */
  readonly shadow: boolean;
}

const mostRefused = (a: { refused: number }, b: { refused: number }) => b.refused - a.refused;
const isoTime = (timeMs: number) => new Date(timeMs).toISOString();

const commonest = (counts: Map<string, number>) => [...counts].reduce((a, b) => (b[1] > a[1] ? b : a))[0];

/** Counts `route` among a client's few commonest. With no room for it, the rarest wears down until there is. */
function countRoute(counts: Map<string, number>, route: string): void {
  const count = counts.get(route) ?? 0;
  if (count === 0 && counts.size >= MAX_ROUTES_PER_CLIENT) {
    for (const [name, left] of counts)
      if (left > 1) counts.set(name, left - 1);
      else counts.delete(name);
    if (counts.size >= MAX_ROUTES_PER_CLIENT) return;
  }
  counts.set(route, count + 1);
}

/** Who was refused, by which limit, on which route and when. */
export function createRefusals() {
  const limits = new Map<string, Cause & { refused: number }>();
  const routes = createTally(
    MAX_TALLY_ROWS,
    (route) => ({ route, requests: 0, refused: 0 }),
    (a, b) => mostRefused(a, b) || b.requests - a.requests,
  );
  const clients = createTally(
    MAX_TALLY_ROWS,
    () => ({
      client: '',
      policy: '',
      shadow: false,
      refused: 0,
      firstMs: 0,
      lastMs: 0,
      routes: new Map<string, number>(),
    }),
    mostRefused,
  );

  return {
    countRequest({ target }: LoggedRequest, refused: boolean): void {
      const row = routes.row(target.name);
      row.requests++;
      if (refused) row.refused++;
    },

    countRefusal({ timeMs, target }: LoggedRequest, who: Identity, { policy, reason, shadow }: Cause): void {
      const cause = `${reason} ${policy}`;
      if (!limits.has(cause)) limits.set(cause, { policy, reason, shadow, refused: 0 });
      limits.get(cause)!.refused++;
      const row = clients.row(`${policy}\n${who.kind}\n${who.id}`);
      if (row.refused++ === 0) Object.assign(row, { client: nameOf(who), policy, shadow, firstMs: timeMs });
      row.lastMs = timeMs;
      countRoute(row.routes, target.name);
    },

    isExact: () => clients.exact && routes.exact,

    summary: (top: number) => ({
      /** Too low once the table has overflowed. */
      refusedClients: new Set(clients.top(Infinity).flatMap(({ client, shadow }) => (shadow ? [] : client)))
        .size,
      limits: [...limits.values()].sort(mostRefused),
      clients: clients.top(top).map(({ firstMs, lastMs, routes: counts, ...row }) => ({
        ...row,
        route: commonest(counts),
        first: isoTime(firstMs),
        last: isoTime(lastMs),
      })),
      routes: routes.top(top),
    }),
  };
}
