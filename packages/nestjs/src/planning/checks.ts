import type { ModulesContainer } from '@nestjs/core';
import { ConfigError, type Limiter } from '@weirgate/core';
import { engineOf, type CompiledPolicy } from '@weirgate/core/internal';
import { followsOutcome, runsBeforeGuards, type Plan } from './plans.js';

/** Nest runs guards and interceptors on a GraphQL field only when the app asks it to. */
export function checkFieldResolvers(plans: readonly Plan[], modules: ModulesContainer): void {
  const fields = plans.filter(({ handler, policies }) => handler.kind === 'field' && policies.length > 0);
  if (fields.length === 0) return;
  const enabled = [...modules.values()].flatMap(
    ({ providers }) =>
      (providers.get('GqlModuleOptions')?.instance as { fieldResolverEnhancers?: string[] } | undefined)
        ?.fieldResolverEnhancers ?? [],
  );
  for (const { handler, needsOutcome } of fields) {
    const needed = needsOutcome ? ['guards', 'interceptors'] : ['guards'];
    if (needed.every((enhancer) => enabled.includes(enhancer))) continue;
    throw new ConfigError(
      [handler.methodLevel.place],
      `a field resolver needs fieldResolverEnhancers: ['${needed.join("', '")}'] in GraphQLModule.`,
    );
  }
}

/** Handlers are wired once, so an update that would need other wiring is refused. Returns a function that lifts this. */
export function keepPlacement(limiter: Limiter, policies: readonly CompiledPolicy[]): () => void {
  const placementOf = (policy: CompiledPolicy) =>
    [runsBeforeGuards(policy), followsOutcome(policy.source), policy.holdsSlots].join();
  const placements = new Map(policies.map((policy) => [policy.name, placementOf(policy)]));
  engineOf(limiter).constrain((policy) => {
    if (!placements.has(policy.name) || placements.get(policy.name) === placementOf(policy)) return;
    throw new ConfigError(
      ['policies', policy.name],
      "this change moves the policy across the app's guards, or changes whether it holds slots or counts by outcome. Restart the app to apply it.",
    );
  });
  return () => placements.clear();
}
