/** Runs in the browser. Whatever comes from the server goes into text nodes, and the page's CSP forbids HTML sinks. */
export const SCRIPT = String.raw`
'use strict';
const REFRESH_MS = 5000;
const LISTED = 10;
const LISTED_PER_POLICY = 3;
const SERIES = { allowed: 'Allowed', refused: 'Refused', wouldRefuse: 'Would refuse' };
const UNITS = [[86400000, 'd'], [3600000, 'h'], [60000, 'm'], [1000, 's'], [1, 'ms']];

const byId = (id) => document.getElementById(id);
const sum = (counts) => counts.reduce((total, count) => total + count, 0);
const number = (value) => value.toLocaleString('en');
const clock = (ms) => new Date(ms).toLocaleTimeString([], { hourCycle: 'h23' });
// Control and direction characters could make one identity pass for another.
const visible = (text) => text.replace(/\p{C}/gu, (char) => '\\u{' + char.codePointAt(0).toString(16) + '}');

function fill(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children);
  return node;
}
const html = (tag, className, ...children) => fill(document.createElement(tag), className ? { class: className } : {}, children);
const svg = (tag, attributes, ...children) => fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);

function duration(ms) {
  const [size, unit] = UNITS.find(([size]) => ms % size === 0);
  return ms / size + unit;
}

function describe({ algorithm, by, limits }) {
  const amounts = limits.map(({ plan, limit, windowMs }) =>
    (plan ? plan + ' ' : '') + (limit === null ? 'unlimited' : number(limit) + (windowMs ? '/' + duration(windowMs) : ' at once')));
  return [algorithm, 'by ' + by.join(', '), amounts.join(', ')].join(' · ');
}

function chart({ name, series }, { startMs, stepMs }) {
  const heights = series.allowed.map(() => 0);
  const peak = Math.max(1, ...heights.map((_, step) => sum(Object.keys(SERIES).map((each) => series[each][step]))));
  // Refusals sit on the baseline and are never too thin to see.
  const bars = ['refused', 'wouldRefuse', 'allowed'].map((each) => {
    const shapes = series[each].map((count, step) => {
      if (count === 0) return '';
      const height = Math.max(2, (count / peak) * 100);
      heights[step] += height;
      return 'M' + (step + 0.1) + ' ' + (100 - heights[step]) + 'h.8v' + height + 'h-.8z';
    });
    return svg('path', { class: each, d: shapes.join('') });
  });
  const tips = heights.map((_, step) => {
    const lines = Object.entries(SERIES).map(([each, label]) => label + ': ' + number(series[each][step]));
    return svg('rect', { x: step, width: 1, height: 100 }, svg('title', {}, [clock(startMs + step * stepMs), ...lines].join('\n')));
  });
  const viewBox = '0 0 ' + heights.length + ' 100';
  return [
    html('div', 'quiet', number(peak) + ' per ' + duration(stepMs)),
    svg('svg', { viewBox, preserveAspectRatio: 'none', role: 'img', 'aria-label': 'Decisions of ' + name + ' over time' }, ...bars, ...tips),
    html('div', 'row quiet', html('span', '', clock(startMs)), html('span', '', 'now')),
  ];
}

function policyCard(policy, status) {
  const mode = html('span', 'badge ' + policy.mode, policy.mode + (policy.switched ? ' (switched)' : ''));
  const totals = Object.entries(SERIES).map(([each, label]) => html('span', each, label + ' ', html('b', '', number(policy.totals[each]))));
  const drawn = policy.series ? [...chart(policy, status), html('div', 'legend', ...totals)] : [html('div', 'quiet', 'No traffic.')];
  return html('article', 'card policy', html('div', 'row', html('h3', '', policy.name), mode), html('p', 'quiet', describe(policy)), ...drawn);
}

function clientTable(clients) {
  if (clients.length === 0) return html('p', 'quiet', 'Nobody.');
  const row = (tag, ...cells) => html('tr', '', ...cells.map((cell) => html(tag, '', ...[cell].flat())));
  // A flood under one policy must not hide the clients of another.
  const listed = clients.filter((client, rank) =>
    rank < LISTED || clients.filter(({ policy }) => policy === client.policy).indexOf(client) < LISTED_PER_POLICY);
  const rows = listed.map(({ kind, id, policy, count, lastAtMs }) =>
    row('td', [html('span', 'quiet', kind + ' '), html('bdi', '', visible(id))], policy, number(count), html('span', 'quiet', clock(lastAtMs))));
  return html('table', '', html('thead', '', row('th', 'Client', 'Policy', 'Times', 'Last')), html('tbody', '', ...rows));
}

const tile = (term, value, note) => html('dl', 'card', term, value, html('dd', 'quiet', note));

function storeTile({ shared, up, instances, latencyMs, lastOutage }) {
  const term = html('dt', '', 'Store');
  if (!shared) return tile(term, html('dd', '', 'Memory'), 'counts this process only');
  if (!up) return tile(term, html('dd', 'bad', 'Down'), lastOutage ? 'since ' + clock(lastOutage.startMs) : '');
  const notes = [
    latencyMs !== null && latencyMs.toFixed(1) + ' ms',
    instances && instances + (instances === 1 ? ' instance' : ' instances'),
    lastOutage && 'last down ' + clock(lastOutage.startMs),
  ];
  return tile(term, html('dd', 'good', 'Healthy'), notes.filter(Boolean).join(' · '));
}

function warn(text) {
  if (byId('alert').textContent !== text) byId('alert').textContent = text;
  byId('alert').hidden = text === '';
}

function render(status) {
  const { policies, store, top } = status;
  const total = (each) => sum(policies.map(({ totals }) => totals[each]));
  const all = sum(Object.keys(SERIES).map(total));
  const tiles = Object.entries(SERIES).map(([each, label]) =>
    tile(html('dt', each, label), html('dd', '', number(total(each))), ((100 * total(each)) / (all || 1)).toFixed(1) + '% of policy checks'));
  byId('summary').replaceChildren(...tiles, storeTile(store));
  const refusals = ({ totals }) => totals.refused + totals.wouldRefuse;
  policies.sort((a, b) => refusals(b) - refusals(a) || b.totals.allowed - a.totals.allowed);
  byId('policies').replaceChildren(...policies.map((policy) => policyCard(policy, status)));
  byId('refused').replaceChildren(clientTable(top.refused));
  byId('wouldRefuse').replaceChildren(clientTable(top.wouldRefuse));
  byId('updated').textContent = 'Last ' + status.windowMs / 60000 + ' minutes · updated ' + clock(status.nowMs);
  warn([
    store.up ? '' : 'The store is down, so each policy follows its onStoreFailure.',
    status.complete ? '' : 'These figures are from this instance alone.',
  ].join(' ').trim());
}

async function refresh() {
  let waitMs = REFRESH_MS;
  try {
    // A hidden tab would only spend the admin API's own limit.
    if (!document.hidden || byId('policies').childElementCount === 0) {
      const response = await fetch(location.origin + location.pathname.replace(/\/*$/, '/status') + location.search);
      waitMs = Math.max(waitMs, 1000 * Number(response.headers.get('Retry-After')) || 0);
      if (!response.ok) throw new Error('the server answered ' + response.status);
      render(await response.json());
    }
  } catch (error) {
    warn('Not up to date: ' + error.message + '. Trying again.');
  }
  setTimeout(refresh, waitMs);
}
refresh();
`;
