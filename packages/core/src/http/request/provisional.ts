import type { LimitRequest } from '../../limiter/types';
import type { CompiledPolicy } from '../../policy/compiled';
import type { KeySource } from '../../policy/types';
import type { CallerLookup } from './caller';

/**
 * What a policy with key functions asks of a request that authentication has yet to see. Undefined if a function
 * looks for something that is not on the request yet, such as `user`: its answer would be the same for everyone.
 * One that throws for another reason finds nothing, so a malformed attempt is counted by address.
 */
export async function provisionalRequest<Request, Response>(
  caller: CallerLookup<Request, Response>,
  policy: CompiledPolicy,
  cost: number,
): Promise<LimitRequest | undefined> {
  let tooEarly = false;
  const watcher: ProxyHandler<object> = {
    get(request, property) {
      const value: unknown = Reflect.get(request, property);
      // The client decides whether there is a body.
      tooEarly ||= (value === undefined || value === null) && property !== 'body';
      return value;
    },
  };
  const watched = (source: KeySource): KeySource =>
    typeof source !== 'function'
      ? source
      : async (request: object, address) => {
          try {
            return await source(new Proxy(request, watcher), address);
          } catch {
            return undefined;
          }
        };
  const asked = await caller.requestFor({ ...policy, by: policy.by?.map(watched) }, cost);
  return tooEarly ? undefined : asked;
}
