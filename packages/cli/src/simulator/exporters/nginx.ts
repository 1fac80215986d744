import type { Budget } from '@weirgate/core/internal';
import { budgetOf, type Subject } from '../subject';
import { adapterGaps, gapWarning, leftOut } from './gaps';
import { comments, identifier, type Setup } from './text';

/** nginx's directives for a budget, and how they differ from it. */
interface Translation {
  readonly http: string[];
  readonly location: string[];
  readonly gaps: string[];
  /** Differences too small to count as gaps. */
  readonly notes: string[];
}

const MAX_CONNECTIONS = 65_535;

const rounded = (value: number) => Number(value.toPrecision(4));

function rateOf(limit: number, windowMs: number): { rate: string } & Pick<Translation, 'gaps' | 'notes'> {
  const perMinute = (limit * 60_000) / windowMs;
  if (perMinute % 60 === 0) return { rate: `${perMinute / 60}r/s`, gaps: [], notes: [] };
  const whole = Math.max(1, Math.round(perMinute));
  const kept = (Math.floor((whole * 1000) / 60) * 60) / 1000;
  const gap = `nginx takes whole requests a second or a minute, and this policy allows ${rounded(perMinute)} a minute.`;
  return {
    rate: `${whole}r/m`,
    gaps: whole === perMinute ? [] : [gap],
    notes:
      kept === whole
        ? []
        : [`nginx keeps rates in thousandths a second, so ${whole}r/m is really ${kept} a minute.`],
  };
}

function limitRequests(
  { policy, rule, windowMs }: Budget,
  zone: string,
  key: string,
  cost: number,
): Translation {
  const { rate, gaps, notes } = rateOf(rule.limit / cost, windowMs);
  const queues = policy.algorithm === 'leaky-bucket';
  if (!queues && policy.algorithm !== 'token-bucket') {
    gaps.unshift(
      `nginx has buckets but no ${policy.algorithm.replace('-', ' ')}. A bucket of the same rate can pass twice the limit in one window.`,
    );
  }
  if (rule.lockout) gaps.push('nginx has no lockout: a client gets in again as soon as there is room.');
  if (rule.capacity % cost !== 0)
    gaps.push(
      `nginx counts whole requests, and a cost of ${cost} does not divide the ${rule.capacity} that fit at once.`,
    );
  if (queues && (rule.maxWaitMs * rule.limit) % windowMs !== 0) {
    notes.push('nginx queues a whole number of requests, so the longest wait is a little under maxWait.');
  }
  // nginx admits one more than its burst, and refuses to start on `burst=0`.
  const burst = Math.floor(rule.capacity / cost) - 1;
  const excess = burst > 0 ? ` burst=${burst}${queues ? '' : ' nodelay'}` : '';
  return {
    http: [`limit_req_zone ${key} zone=${zone}:10m rate=${rate};`],
    location: [`limit_req zone=${zone}${excess};`, 'limit_req_status 429;'],
    gaps,
    notes,
  };
}

function limitConnections({ policy, rule }: Budget, zone: string, key: string): Translation {
  const gaps: string[] = [];
  if (policy.adaptive) gaps.push('nginx has no adaptive limit, so it would stay at the starting value.');
  if (policy.queueMs > 0)
    gaps.push('nginx refuses at once when every slot is taken. It has no queue for them.');
  if (rule.limit > MAX_CONNECTIONS) gaps.push(`nginx holds at most ${MAX_CONNECTIONS} slots for a key.`);
  return {
    http: [`limit_conn_zone ${key} zone=${zone}:10m;`],
    location: [`limit_conn ${zone} ${Math.min(rule.limit, MAX_CONNECTIONS)};`, 'limit_conn_status 429;'],
    gaps,
    notes: ['nginx frees a slot when the client hangs up, even if your handler is still running.'],
  };
}

function translate(subject: Subject, budget: Budget, key: string): Translation {
  const {
    name,
    plan,
    cost = 1,
    policy: { mode = 'enforce' },
  } = subject;
  const { holdsSlots } = budget.policy;
  const nothing = { http: [], location: [], gaps: [], notes: [] };
  if (mode === 'off') return { ...nothing, notes: ['The policy is off, so nothing is limited.'] };
  if (cost === 0 && !holdsSlots) return { ...nothing, notes: ['Requests cost 0, so nothing is limited.'] };
  if (budget.rule.capacity < (holdsSlots ? 1 : cost)) {
    if (mode === 'enforce')
      return { ...nothing, location: ['return 429;'], notes: ['No request fits this policy.'] };
    return { ...nothing, gaps: ['nginx has no dry run for a policy that refuses everything.'] };
  }
  const zone = `weirgate_${identifier(name, plan)}`;
  const translation = holdsSlots
    ? limitConnections(budget, zone, key)
    : limitRequests(budget, zone, key, cost);
  if (mode === 'shadow') translation.location.push(`limit_${holdsSlots ? 'conn' : 'req'}_dry_run on;`);
  return translation;
}

export function nginxSetup(subject: Subject): Setup {
  const budget = budgetOf(subject);
  const [source = 'ip'] = budget.policy.by ?? [];
  // A key without variables is the same for everyone.
  const { http, location, gaps, notes } = translate(
    subject,
    budget,
    source === 'global' ? 'everyone' : '$binary_remote_addr',
  );
  gaps.push(...adapterGaps(subject, 'nginx'));
  if (source !== 'ip' && source !== 'global')
    gaps.push('nginx does not know who is signed in, so it would count by address.');
  if (subject.app?.routes)
    gaps.push("nginx has no cost by route, so the file's routes would all cost the same.");
  if (source !== 'global')
    notes.push('Each IPv6 address counts apart. Behind a proxy, add set_real_ip_from.');

  const header = [
    ...gapWarning(gaps),
    'Include this in the http block. nginx sends no Retry-After or RateLimit headers.',
    ...notes,
    ...leftOut(subject),
  ];
  const text = `${comments('#', header)}${http.map((line) => `${line}\n`).join('')}
server {
    listen 8080;

    location / {
${location.map((line) => `        ${line}\n`).join('')}        proxy_pass http://127.0.0.1:3000;
    }
}
`;
  return { text, gaps };
}
