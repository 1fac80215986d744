import { STANDALONE_SCRIPT } from '@weirgate/core/internal';
import { rateBudgetOf, type Subject } from '../subject';
import { adapterGaps, gapWarning, leftOut } from './gaps';
import { comments, identifier, type Setup } from './text';

/** The engine's own script, under a comment that gives its call for this policy. */
export function redisSetup(subject: Subject): Setup {
  const { name, plan, cost = 1, policy, app } = subject;
  const { rule } = rateBudgetOf(subject);
  const gaps = adapterGaps(subject, 'The script');
  if ((policy.mode ?? 'enforce') !== 'enforce')
    gaps.push(`The script always enforces, and the policy's mode is ${policy.mode}.`);

  const key = `limit:{${identifier(name, plan)}:CLIENT}`;
  const header = [
    ...gapWarning(gaps),
    'One atomic decision, for any language with a Redis client (Redis 6.2 or later).',
    'Save this file as limit.lua, and put the id of whoever is counted in place of CLIENT:',
    '',
    `  redis-cli --eval limit.lua '${key}' '${key}:log' , '${JSON.stringify(rule)}' ${cost}`,
    '',
    'From code, send EVAL or EVALSHA with those two keys and two arguments: the policy, and the cost.',
    'The reply is five integers:',
    '  allowed       1 or 0',
    '  remaining     what can be spent now',
    '  retryAfterMs  when refused, how long until it would pass; -1 if the cost can never fit',
    '  resetMs       until the limit is whole again',
    '  delayMs       for a leaky bucket, how long to wait before starting the work',
    ...(app?.routes ? ["Pass each route's cost yourself."] : []),
    ...leftOut(subject),
  ];
  return { text: `${comments('--', header)}\n${STANDALONE_SCRIPT.trimEnd()}\n`, gaps };
}
