import type { NestGate } from '../options.js';
import type { Declaration, Level, Limit } from './declarations.js';
import type { Handler } from './handlers.js';
import type { Route } from './routes.js';

/**
 * Defines the inline budgets, and returns a function that gives the policy names of any decorator. An inline
 * budget's name comes from what clients call, so that it outlasts a renamed class.
 */
export function defineBudgets(labelled: { handler: Handler; route: Route | undefined }[], gate: NestGate) {
  const named = new Map<Declaration, string>();
  const byLevel = new Map<Level, Map<Limit, string>>();

  function define(level: Level, label: string) {
    if (byLevel.has(level)) return;
    const names = new Map<Limit, string>();
    byLevel.set(level, names);
    for (const limit of level.limits) {
      if (!limit.inline) continue;
      const derived =
        label.replace(/[^ -~]+/g, encodeURIComponent) + (names.size > 0 ? ` #${names.size + 1}` : '');
      const name = limit.inline.name ?? derived;
      // One decorator that subclasses inherit is one budget if it has a name.
      if (named.get(limit.declaration) !== name) gate.define(name, limit.inline.policy, level.place);
      if (limit.inline.name !== undefined) named.set(limit.declaration, name);
      names.set(limit, name);
    }
  }

  const sorted = labelled
    .map(({ handler, route }) => ({ handler, route, label: route?.label ?? handler.label }))
    .sort((a, b) => Number(!a.route) - Number(!b.route) || (a.label < b.label ? -1 : 1));
  for (const { handler, route, label } of sorted) {
    define(handler.classLevel, route?.controllerLabel ?? `${label} ...`);
    define(handler.methodLevel, label);
  }
  return (limit: Limit, level: Level) => (limit.inline ? [byLevel.get(level)!.get(limit)!] : limit.names);
}
