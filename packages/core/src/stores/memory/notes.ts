import type { Notes } from '../types';

export function memoryNotes(clock: () => number): Notes {
  const tables = new Map<string, Map<string, { value: string; expiresAtMs: number }>>();
  const live = (table: string) => {
    const fields = tables.get(table) ?? new Map<string, { value: string; expiresAtMs: number }>();
    const nowMs = clock();
    for (const [field, { expiresAtMs }] of fields) if (expiresAtMs <= nowMs) fields.delete(field);
    return fields;
  };
  return {
    put(table, field, value, ttlMs) {
      // Tables named for a period of time are never read again, so each write clears out the others too.
      for (const name of tables.keys()) if (live(name).size === 0) tables.delete(name);
      tables.set(table, live(table).set(field, { value, expiresAtMs: clock() + ttlMs }));
      return Promise.resolve();
    },
    read: (table) => Promise.resolve(new Map([...live(table)].map(([field, { value }]) => [field, value]))),
  };
}
