import type { ModulesContainer } from '@nestjs/core';
import { ConfigError, type Limiter } from '@weirgate/core';
import { engineOf, type CompiledPolicy } from '@weirgate/core/internal';
import { RateLimitGuard, FirstMessageGuard } from '../enhancers/guards.js';
import { metadata } from './handlers.js';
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

/** A limit on failed logins by account runs after the guards, where it never meets a password that a guard rejects. */
export function warnOfUnseenFailures(plans: readonly Plan[], limiter: Limiter): void {
  for (const { handler, policies } of plans) {
    const guards = [handler.type, handler.method].flatMap(
      (holder) => metadata<unknown[]>('__guards__', holder) ?? [],
    );
    if (guards.every((guard) => guard === RateLimitGuard || guard === FirstMessageGuard)) continue;
    for (const { name, count, stage, hashesKeys } of policies) {
      if (count !== 'failures' || stage !== undefined || !hashesKeys) continue;
      const message =
        `Policy "${name}" runs after the guards, so it does not count the requests that they reject. ` +
        `Set stage: 'before-guards' if a guard checks the password, or else 'after-guards'.`;
      engineOf(limiter).log.warnOnce('WEIRGATE_FAILURES_AFTER_GUARDS', message, name);
    }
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
