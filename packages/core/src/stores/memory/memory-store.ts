import * as v from 'valibot';
import type { Step } from '../../algorithms/model';
import { CONSUME, operate, RECHARGE } from '../../algorithms/operations';
import { GLOBAL_IDENTITY } from '../../identity/identity';
import type { Identity } from '../../identity/types';
import type { Budget } from '../../policy/compiled';
import type { Numeric } from '../../policy/types';
import { callback, options, validate, wholeNumber } from '../../policy/validate';
import { repeatWhileAlive } from '../../support/timers';
import { answerUncounted, Claim, restAfter } from '../claim';
import type { LocalStore, Notes } from '../types';
import { evictOne } from './eviction';
import { KeyTable } from './key-table';
import { memoryNotes } from './notes';
import { Shelf } from './shelf';

export interface MemoryStoreOptions {
  /** The most keys that one policy may hold. Default 1,000,000. */
  maxKeys?: Numeric;
  /** Milliseconds since 1970, for tests. */
  clock?: () => number;
}

const optionsSchema = options({
  maxKeys: v.optional(wholeNumber(1, 50_000_000), 1_000_000),
  clock: v.optional(callback<() => number>()),
});

const SWEEP_INTERVAL_MS = 250;
const ROWS_PER_SWEEP = 10_000;

/** One policy's keys. */
interface Space {
  readonly states: KeyTable;
  readonly penalties: KeyTable;
  /** By variant. */
  readonly shelves: Map<string, Shelf>;
}

const shelfOf = (claim: Claim) => claim.budget.localHandle as Shelf;
const load = (claims: readonly Claim[], index: number, operation: number, nowMs: number) =>
  shelfOf(claims[index]).load(claims[index], operation, nowMs);
const save = (claim: Claim, answered: boolean, operation: number, nowMs: number) =>
  shelfOf(claim).save(claim, answered, operation, nowMs);

class MemoryStore implements LocalStore {
  readonly shared = false;
  readonly notes: Notes;
  private readonly spaces = new Map<string, Space>();
  private epoch = 0;

  constructor(
    private readonly maxKeys: number,
    private readonly clock: (() => number) | undefined,
  ) {
    this.notes = memoryNotes(clock ?? (() => Date.now()));
  }

  apply(operation: number, claims: readonly Claim[]): void {
    let needsRoom = false;
    for (let index = 0; index < claims.length; index++) {
      const shelf =
        (claims[index].budget.localHandle as Shelf | undefined) ?? this.open(claims[index].budget);
      if (shelf.states.size + index >= this.maxKeys && !shelf.holds(claims[index])) needsRoom = true;
    }
    if (needsRoom && (operation === CONSUME || operation === RECHARGE))
      this.makeRoomAndRun(operation, claims);
    else this.run(operation, claims, this.nowMs());
  }

  consumeUsual(budget: Budget, key: Identity, cost: number): Step | undefined {
    const shelf = (budget.localHandle as Shelf | undefined) ?? this.open(budget);
    return shelf.consumeUsual(budget.rule, key, cost, this.nowMs(), this.nextEpoch());
  }

  sweep(): void {
    const tables = [...this.spaces.values()].flatMap(({ states, penalties }) => [states, penalties]);
    const rows = tables.reduce((sum, table) => sum + table.size, 0);
    if (rows === 0) return;
    const nowMs = this.nowMs();
    for (const table of tables) table.sweep(nowMs, Math.ceil((table.size * ROWS_PER_SWEEP) / rows));
  }

  private nowMs(): number {
    return this.clock === undefined ? Date.now() : Math.floor(this.clock());
  }

  private nextEpoch(): number {
    return (this.epoch = (this.epoch & 0x1fff_ffff) + 1);
  }

  private run(operation: number, claims: readonly Claim[], nowMs: number): void {
    operate(operation, claims, claims.length, load, save, nowMs, this.nextEpoch());
  }

  private open(budget: Budget): Shelf {
    const { name } = budget.policy;
    if (!this.spaces.has(name))
      this.spaces.set(name, { states: new KeyTable(), penalties: new KeyTable(), shelves: new Map() });
    const { states, penalties, shelves } = this.spaces.get(name)!;
    const shelf =
      shelves.get(budget.variant) ??
      new Shelf(states, penalties, shelves.size, this.maxKeys, new Claim(budget, GLOBAL_IDENTITY, 0));
    shelves.set(budget.variant, shelf);
    return (budget.localHandle = shelf);
  }

  /** A new key for which nothing can be evicted follows its policy's `onStoreFailure`. */
  private makeRoomAndRun(asked: number, claims: readonly Claim[]): void {
    const nowMs = this.nowMs();
    const newKeysIn: KeyTable[] = [];
    const { operation, rest } = restAfter(asked, claims, (claim) => {
      if (claim.cost === 0 || claim.overflowed || shelfOf(claim).holds(claim)) return false;
      const { states } = shelfOf(claim);
      const promised = newKeysIn.filter((table) => table === states).length;
      if (states.size + promised < this.maxKeys || evictOne(states, nowMs, claims)) {
        newKeysIn.push(states);
        return false;
      }
      if (claim.budget.policy.onStoreFailure === 'local') claim.overflowed = claim.degraded = true;
      else answerUncounted(claim);
      return !claim.overflowed;
    });
    this.run(operation, rest, nowMs);
  }
}

/** Counts in this process. It has one timer, which keeps neither the process nor the store alive. */
export function memoryStore(given: MemoryStoreOptions = {}): LocalStore {
  const { maxKeys, clock } = validate(optionsSchema, given, ['memoryStore']);
  const store = new MemoryStore(maxKeys, clock);
  repeatWhileAlive(store, SWEEP_INTERVAL_MS, (alive) => alive.sweep());
  return store;
}
