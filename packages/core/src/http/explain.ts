import type { CompiledPolicy } from '../policy/compiled';
import type { GateContext } from './context';
import { Arrival } from './request/arrival';
import { CallerLookup } from './request/caller';
import { Visit } from './request/visit';
import type { Explanation } from './types';

/** How the request's address and its keys under `policies` are derived. Spends nothing. */
export async function explain<Request, Response>(
  context: GateContext<Request, Response>,
  request: Request,
  policies: readonly CompiledPolicy[],
): Promise<Explanation> {
  const { framework, clients, engine } = context;
  const arrival = new Arrival(framework, request, undefined);
  const hops = clients.trace(arrival);
  const caller = new CallerLookup({ ...context, watchIdentity() {} }, arrival, new Visit());
  const keys = [];
  for (const policy of policies) {
    try {
      const { key, plan, overrides } = await caller.requestFor(policy, 0);
      const budget = policy.budgetFor(plan, overrides);
      keys.push({ policy: policy.name, plan: budget.plan, key: engine.identityOf(policy, key) });
    } catch (error) {
      // A `by` function is written for its own routes, and may find nothing to read on this one.
      if (!policy.hashesKeys) throw error;
    }
  }
  const peer = arrival.socket?.remoteAddress;
  return { peer, header: clients.header, hops, address: hops.at(-1)?.address ?? '', keys };
}
