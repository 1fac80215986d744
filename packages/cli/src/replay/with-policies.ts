import type { Decision, LimitResult } from '@weirgate/core';
import { type CompiledPolicy, show, suggest } from '@weirgate/core/internal';
import type { Setup } from '../setup';
import { formatNumber } from '../terminal/text';
import { keyOf } from './clients';
import { type Cause, createRefusals, MAX_TALLY_ROWS } from './refusals';
import type { LoggedRequest } from './requests';
import { replayTraffic, type Traffic, type TrafficOptions } from './traffic';

export interface PolicyOptions extends TrafficOptions {
  /** Replays these policies instead of the config's lists. */
  readonly only: readonly string[] | undefined;
  /** The plan of requests that the log gives none. */
  readonly plan: string | undefined;
}

const DENIED: Cause = { policy: '(deny list)', reason: 'denied', shadow: false };
/** nginx's status for a client that left before its answer. */
const CLIENT_GONE = 499;

const namesOf = (policies: readonly CompiledPolicy[]) => policies.map(({ name }) => name).join(', ');

/** The limit that a refusal is about: the one with the longest wait. */
const refusingLimit = ({ limits, retryAfterMs }: Decision) =>
  limits.find((limit) => !limit.allowed && !limit.shadow && limit.retryAfterMs === retryAfterMs)!;

function chooseStages({ engine, edge, inner }: Setup, { only, plan }: PolicyOptions): CompiledPolicy[][] {
  const chosen = only
    ? [...new Set(only)].map((name) => engine.require(name, '--policy'))
    : [...edge, ...inner];
  const plans = [...new Set(chosen.flatMap((policy) => [...policy.plans.keys()]))];
  if (plan !== undefined && !plans.includes(plan)) {
    throw new Error(`--plan: no replayed policy has a plan ${show(plan)}. ${suggest(plan, plans)}`);
  }
  const rates = chosen.filter((policy) => !policy.holdsSlots && policy.mode !== 'off');
  const stages = [
    rates.filter((policy) => edge.includes(policy)),
    rates.filter((policy) => !edge.includes(policy)),
  ];
  return stages.filter((stage) => stage.length > 0);
}

/** What the log can't tell about these policies. */
function blindSpots(
  setup: Setup,
  replayed: CompiledPolicy[],
  options: PolicyOptions,
  { seen, lacksStatus }: Traffic,
) {
  const others = options.only ? [] : setup.engine.policies().filter((policy) => !replayed.includes(policy));
  const about = (policies: CompiledPolicy[], note: string) =>
    policies.length > 0 ? [`${namesOf(policies)}: ${note}`] : [];
  const lacksIdentity = ({ by = [] }: CompiledPolicy) =>
    by.length > 0 &&
    by[0] !== 'ip' &&
    !by.some((source) => source === 'global' || seen.has(source as 'user'));
  const inner = replayed.filter((policy) => !setup.edge.includes(policy));
  const named = (options.only ?? []).map((name) => setup.engine.policy(name));
  return [
    ...about(
      [...others, ...named].filter((policy) => policy.holdsSlots),
      'not replayed. A log does not say which requests were in flight together.',
    ),
    ...about(
      others.filter((policy) => !policy.holdsSlots && policy.mode !== 'off'),
      'not replayed. It is in neither "edge" nor "defaults", and only your code knows where it applies. See --policy.',
    ),
    ...about(
      [...others, ...named].filter((policy) => policy.mode === 'off'),
      'not replayed. Its mode is off.',
    ),
    ...about(
      options.only === undefined && setup.config.defaults === undefined && inner.length > 1 ? inner : [],
      'all applied to every request, since the config has no "defaults". Choose with --policy.',
    ),
    ...about(
      replayed.filter(lacksIdentity),
      'counted by address, since the log names no such user, API key or tenant. See --user-field and the like.',
    ),
    ...about(
      seen.has('plan') || options.plan !== undefined ? [] : replayed.filter(({ plans }) => plans.size > 0),
      'everyone was on the default plan, since the log names none. See --plan and --plan-field.',
    ),
    ...about(
      lacksStatus ? replayed.filter(({ count }) => count !== 'all') : [],
      'requests without a status stayed charged. See --status-field.',
    ),
  ];
}

/** Runs the log through the real engine, stage by stage: the edge keeps its charge when a later stage refuses. */
export async function replayWithPolicies(setup: Setup, options: PolicyOptions) {
  const { virtual, costOf } = setup;
  const stages = chooseStages(setup, options);
  const byOutcome = stages.map((stage) => stage.filter(({ count }) => count !== 'all'));
  const hasShadow = stages.flat().some(({ mode }) => mode === 'shadow');
  const refusals = createRefusals();
  const totals = { denied: 0, wouldRefuse: 0, delayed: 0, longestDelayMs: 0 };
  /** The stages that the current request has passed. */
  const passed: Decision[] = [];
  let overflowed = false;

  /** Under a global limit, the address tells who was turned away. */
  const blame = (request: LoggedRequest, { key, policy, reason, shadow }: LimitResult) =>
    refusals.countRefusal(request, key.kind === 'global' ? request.client.ip : key, {
      policy,
      reason: reason!,
      shadow,
    });

  function refund(stageCount: number, succeeded: boolean): void {
    for (let stage = 0; stage < stageCount; stage++) {
      for (const { name, count } of byOutcome[stage]) {
        // The memory store applies a refund before this returns.
        if (succeeded === (count === 'failures')) void passed[stage].refund(name);
      }
    }
  }

  function isRefused(request: LoggedRequest): boolean {
    const { client, target, status } = request;
    if (client.listed === 'deny') {
      totals.denied++;
      refusals.countRefusal(request, client.apiKey ?? client.user ?? client.ip, DENIED);
      return true;
    }
    const plan = client.plan ?? options.plan;
    let delayMs = 0;
    let wouldRefuse = false;
    let stage = 0;
    for (; stage < stages.length; stage++) {
      const decision = virtual.decide(
        stages[stage].map((policy) => ({
          policy: policy.name,
          key: keyOf(client, policy.by),
          cost: costOf(target.route, policy),
          plan,
        })),
      );
      overflowed ||= decision.degraded;
      for (const limit of hasShadow ? decision.limits : []) {
        overflowed ||= limit.degraded;
        if (limit.allowed || !limit.shadow) continue;
        wouldRefuse = true;
        blame(request, limit);
      }
      if (!decision.allowed) {
        blame(request, refusingLimit(decision));
        break;
      }
      passed[stage] = decision;
      delayMs += decision.delayMs;
    }
    const refused = stage < stages.length;
    if (refused || (status !== 0 && status !== CLIENT_GONE))
      refund(stage, !refused && status >= 200 && status < 300);
    if (refused) return true;
    if (wouldRefuse) totals.wouldRefuse++;
    if (delayMs > 0) totals.delayed++;
    totals.longestDelayMs = Math.max(totals.longestDelayMs, delayMs);
    return false;
  }

  const traffic = await replayTraffic(setup, options, (request) => {
    virtual.clock.set(request.timeMs);
    const refused = isRefused(request);
    refusals.countRequest(request, refused);
    return refused;
  });

  const { requests, refused, exempt, malformed, timeline, ...reading } = traffic.summary;
  const notes = [...blindSpots(setup, stages.flat(), options, traffic), ...traffic.notes];
  if (overflowed)
    notes.push('More clients were active than a memory store holds, so some shared its overflow bucket.');
  if (!refusals.isExact()) {
    const rows = formatNumber(MAX_TALLY_ROWS);
    notes.push(
      `Past ${rows} refused clients or routes, the least refused were dropped: their rows may count too few.`,
    );
  }
  return {
    requests,
    refused,
    allowed: requests - refused - exempt - malformed,
    exempt,
    malformed,
    ...totals,
    stages: stages.map((stage) => stage.map(({ name }) => name)),
    ...refusals.summary(options.top),
    ...reading,
    notes,
    timeline,
  };
}

export type PolicyReplay = Awaited<ReturnType<typeof replayWithPolicies>>;
