import * as v from 'valibot';
import { SLIDING_LOG, type Penalty } from '../../algorithms/model';
import { BLOCK, CONSUME, operate, PEEK, RECHARGE } from '../../algorithms/operations';
import type { IdentityKind } from '../../identity/types';
import type { Budget } from '../../policy/compiled';
import type { Numeric } from '../../policy/types';
import { callback, options, validate, wholeNumber } from '../../policy/validate';
import { WeirgateError } from '../../support/errors';
import { repeatWhileAlive } from '../../support/timers';
import { answerUncounted, emptyState, refuses, type Claim } from '../claim';
import type { LocalStore, Notes } from '../types';
import { MemoryEntries } from './entries';
import { evictOne, notePressure } from './eviction';
import { hashOf, KeyTable } from './key-table';
import { memoryNotes } from './notes';
import { readPenalty, readState, writePenalty, writeState } from './rows';

export interface MemoryStoreOptions {
  /** The most keys that one policy may hold. Default 1,000,000. */
  maxKeys?: Numeric;
  /** Milliseconds since 1970, for tests. */
  clock?: () => number;
}

const optionsSchema = options({
  maxKeys: v.optional(wholeNumber(1, 100_000_000), 1_000_000),
  clock: v.optional(callback<() => number>()),
});

const SWEEP_INTERVAL_MS = 250;
const ROWS_PER_SWEEP = 10_000;
/** More than one, so that expiry keeps up with any flood even while no timer can fire. */
const ROWS_SWEPT_PER_NEW_KEY = 2;

/** A row's tag is its plan and algorithm, times 8, plus the kind of identity. */
const OVERFLOW_KIND = 7;
function kindTag(kind: IdentityKind): number {
  if (kind === 'key') return 0;
  if (kind === 'ip') return 1;
  if (kind === 'user') return 2;
  if (kind === 'apiKey') return 3;
  if (kind === 'hashed') return 4;
  return kind === 'tenant' ? 5 : 6;
}

/** One policy's keys. */
interface Space {
  readonly states: KeyTable;
  readonly penalties: KeyTable;
  readonly tags: Map<string, number>;
}

interface Handle extends Space {
  readonly tag: number;
}

/** Where one claim of the current call lies. Reused, so that a call allocates nothing. */
const createCursor = () => ({ state: emptyState(), hash: 0, tag: 0, id: '', row: -1, removals: 0 });
type Cursor = ReturnType<typeof createCursor>;

function seek(cursor: Cursor, table: KeyTable, tag: number, id: string): void {
  cursor.hash = hashOf(tag, id);
  cursor.tag = tag;
  cursor.id = id;
  cursor.row = table.find(cursor.hash, tag, id);
  cursor.removals = table.removals;
}

class MemoryStore implements LocalStore {
  readonly shared = false;
  readonly notes: Notes;
  private readonly spaces = new Map<string, Space>();
  private readonly cursors: Cursor[] = [];
  private epoch = 0;

  constructor(
    private readonly maxKeys: number,
    private readonly clock: (() => number) | undefined,
  ) {
    this.notes = memoryNotes(clock ?? (() => Date.now()));
  }

  apply(operation: number, claims: readonly Claim[]): void {
    const nowMs = this.nowMs();
    for (let index = 0; index < claims.length; index++) {
      if (this.load(operation, claims, index, nowMs)) continue;
      const uncounted = claims[index];
      answerUncounted(uncounted);
      const others = claims.filter((claim) => claim !== uncounted);
      return this.apply(operation === CONSUME && refuses(uncounted) ? PEEK : operation, others);
    }
    this.epoch = (this.epoch & 0x1fff_ffff) + 1;
    operate(operation, claims, nowMs, this.epoch);
    for (let index = 0; index < claims.length; index++)
      this.save(operation, claims[index], this.cursors[index], nowMs);
  }

  sweep(): void {
    const tables = [...this.spaces.values()].flatMap(({ states, penalties }) => [states, penalties]);
    const rows = tables.reduce((sum, table) => sum + table.size, 0);
    if (rows === 0) return;
    const nowMs = this.nowMs();
    for (const table of tables) table.sweep(nowMs, Math.ceil((table.size * ROWS_PER_SWEEP) / rows));
  }

  private nowMs(): number {
    return this.clock ? Math.floor(this.clock()) : Date.now();
  }

  private open(budget: Budget): Handle {
    const { name } = budget.policy;
    const space = this.spaces.get(name) ?? {
      states: new KeyTable(),
      penalties: new KeyTable(),
      tags: new Map(),
    };
    this.spaces.set(name, space);
    const tags: Space['tags'] = space.tags;
    const { variant } = budget;
    if (!tags.has(variant)) tags.set(variant, tags.size * 8);
    return (budget.localHandle = { ...space, tag: tags.get(variant)! });
  }

  /** False when the key is new, there is no room for it, and its policy does not use the overflow bucket. */
  private load(operation: number, claims: readonly Claim[], index: number, nowMs: number): boolean {
    const claim = claims[index];
    const { states, penalties, tag } =
      (claim.budget.localHandle as Handle | undefined) ?? this.open(claim.budget);
    const cursor = (this.cursors[index] ??= createCursor());
    if (!claim.overflowed) seek(cursor, states, tag + kindTag(claim.key.kind), claim.key.id);
    const mayInsert =
      (operation === CONSUME || operation === RECHARGE) && claim.cost > 0 && !claim.overflowed;
    if (
      cursor.row < 0 &&
      mayInsert &&
      states.size + index >= this.maxKeys &&
      !this.makeRoom(claims, index, nowMs)
    ) {
      if (claim.budget.policy.onStoreFailure !== 'local') return false;
      claim.overflowed = claim.degraded = true;
    }
    if (claim.overflowed) seek(cursor, states, tag + OVERFLOW_KIND, '');
    if (cursor.removals !== states.removals) seek(cursor, states, cursor.tag, cursor.id);
    readState(states, cursor.row, nowMs, cursor.state);
    if (claim.rule.algorithm >= SLIDING_LOG) cursor.state.entries ??= new MemoryEntries();
    claim.state = cursor.state;
    // Strangers drain the overflow bucket, so being refused there is no offence.
    const mayMakeOne = operation === BLOCK || (claim.rule.lockout !== undefined && !claim.overflowed);
    claim.penalty =
      mayMakeOne || penalties.size > 0 ? loadPenalty(penalties, claim, nowMs, mayMakeOne) : undefined;
    return true;
  }

  private makeRoom(claims: readonly Claim[], index: number, nowMs: number): boolean {
    const statesOf = (claim: Claim) => (claim.budget.localHandle as Handle).states;
    const states = statesOf(claims[index]);
    let promised = 0;
    for (let earlier = 0; earlier < index; earlier++) {
      if (this.cursors[earlier].row < 0 && statesOf(claims[earlier]) === states) promised++;
    }
    return states.size + promised < this.maxKeys || evictOne(states, nowMs, claims);
  }

  private save(operation: number, claim: Claim, cursor: Cursor, nowMs: number): void {
    const { states, penalties } = claim.budget.localHandle as Handle;
    const { state, hash, tag, id } = cursor;
    let row = cursor.removals === states.removals ? cursor.row : states.find(hash, tag, id);
    if (state.changed && state.epoch === 0) {
      if (row >= 0) states.remove(row);
    } else if (state.epoch !== 0) {
      if (row < 0) {
        states.sweep(nowMs, ROWS_SWEPT_PER_NEW_KEY);
        row = states.insert(hash, tag, id);
      }
      if (state.changed) writeState(states, row, state);
      if (operation === CONSUME || state.changed) notePressure(states, row, claim);
    }
    if (
      claim.penalty?.changed &&
      !savePenalty(penalties, claim, nowMs, this.maxKeys) &&
      operation === BLOCK
    ) {
      throw new WeirgateError(
        'WEIRGATE_STORE_FULL',
        `Policy "${claim.budget.policy.name}" already holds ${this.maxKeys} blocks and lockouts. Raise maxKeys.`,
      );
    }
  }
}

function loadPenalty(
  table: KeyTable,
  { key }: Claim,
  nowMs: number,
  evenIfNone: boolean,
): Penalty | undefined {
  const tag = kindTag(key.kind);
  const row = table.size > 0 ? table.find(hashOf(tag, key.id), tag, key.id) : -1;
  return row >= 0 || evenIfNone ? readPenalty(table, row, nowMs) : undefined;
}

/** Penalties are never evicted. False when there is no room for a new one. */
function savePenalty(table: KeyTable, { key, penalty }: Claim, nowMs: number, maxKeys: number): boolean {
  const tag = kindTag(key.kind);
  const hash = hashOf(tag, key.id);
  table.sweep(nowMs, ROWS_SWEPT_PER_NEW_KEY);
  const row = table.find(hash, tag, key.id);
  if (row < 0 && table.size >= maxKeys) return false;
  writePenalty(table, row < 0 ? table.insert(hash, tag, key.id) : row, penalty!);
  return true;
}

/** Counts in this process. It has one timer, which keeps neither the process nor the store alive. */
export function memoryStore(given: MemoryStoreOptions = {}): LocalStore {
  const { maxKeys, clock } = validate(optionsSchema, given, ['memoryStore']);
  const store = new MemoryStore(maxKeys, clock);
  repeatWhileAlive(store, SWEEP_INTERVAL_MS, (alive) => alive.sweep());
  return store;
}
