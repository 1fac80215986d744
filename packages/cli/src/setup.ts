import type { Config } from '@weirgate/core/config';
import { compileRoutes, type Route, sharedAmountFor } from '@weirgate/core/http';
import { type CompiledPolicy, engineOf } from '@weirgate/core/internal';
import { createVirtualLimiter } from '@weirgate/core/testing';

/** A config as a server would run it, on a virtual clock. */
export function createSetup(config: Config) {
  const warnings: { code: string; message: string }[] = [];
  const collect = ({ code }: { code: string }, message: string) => void warnings.push({ code, message });
  const { policies, mode, ipv6Prefix } = config;
  const logger = { info() {}, warn: collect, error: collect };
  const virtual = createVirtualLimiter({ policies, mode, ipv6Prefix, logger });
  const engine = engineOf(virtual.limiter);
  const named = (names: readonly string[]) => [...new Set(names)].map((name) => engine.policy(name));
  const edge = named(config.edge ?? []);
  return {
    config,
    virtual,
    engine,
    /** What the engine has warned of so far. */
    warnings,
    edge,
    /** `defaults`, or without that list every other policy. A request pays a policy once, so none is at the edge too. */
    inner: named(config.defaults ?? Object.keys(policies)).filter((policy) => !edge.includes(policy)),
    routes: compileRoutes(config.routes ?? {}),
    /** A file holds no functions, so a cost is a number. */
    costOf: (route: Route | undefined, policy: CompiledPolicy) =>
      (sharedAmountFor(route, policy, config) ?? 1) as number,
  };
}

export type Setup = ReturnType<typeof createSetup>;
