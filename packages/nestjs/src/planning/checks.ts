import type { ModulesContainer } from '@nestjs/core';
import { ConfigError, type Limiter } from '@weirgate/core';
import { engineOf, type CompiledPolicy } from '@weirgate/core/internal';
import { followsOutcome, runsBeforeGuards, spansGuards, type Plan, type Settings } from './plans.js';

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

/** A limit on failures that needs the user runs after the guards, where it never meets a password that one rejects. */
export function warnOfUnseenFailures(plans: readonly Plan[], settings: Settings, limiter: Limiter): void {
  for (const { handler, policies } of plans) {
    if (!settings.isGuarded(handler)) continue;
    for (const policy of policies) {
      const { name, count, stage } = policy;
      if (count !== 'failures' || stage !== undefined || runsBeforeGuards(policy) || spansGuards(policy))
        continue;
      const message =
        `Policy "${name}" needs the user, so it does not count the requests that a guard rejects. If a guard ` +
        `checks the password, count by 'ip' or by a function that gives the account. If not, set stage: 'after-guards'.`;
      engineOf(limiter).log.warnOnce('WEIRGATE_FAILURES_AFTER_GUARDS', message, name);
    }
  }
}

/** Handlers are wired once, so an update that would need other wiring is refused. Returns a function that lifts this. */
export function keepPlacement(limiter: Limiter, policies: readonly CompiledPolicy[]): () => void {
  const placementOf = (policy: CompiledPolicy) =>
    [runsBeforeGuards(policy), spansGuards(policy), followsOutcome(policy.source), policy.holdsSlots].join();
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
