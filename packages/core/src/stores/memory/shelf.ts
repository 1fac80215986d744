// Loads one budget's claims from a policy's tables and saves them again, one claim at a time.
import { ALLOWED, LEASES, SLIDING_LOG, type Rule, type Step } from '../../algorithms/model';
import { BLOCK, chargeIfRoom, CONSUME, refuse } from '../../algorithms/operations';
import type { Identity, IdentityKind } from '../../identity/types';
import { WeirgateError } from '../../support/errors';
import { emptyState, type Claim } from '../claim';
import { MemoryEntries } from './entries';
import { notePressure } from './eviction';
import { hashOf, placeOf, type KeyTable } from './key-table';
import { readPenalty, readState, writePenalty, writeState } from './rows';

/** More than one, so that expiry keeps up with any flood even while no timer can fire. */
const ROWS_SWEPT_PER_NEW_KEY = 2;
/** A table this small is left to the timer, so that a client who comes back soon reuses its expired row. */
const ROWS_LEFT_TO_TIMER = 32_768;

/** A row's tag is its variant's number times this, plus the kind of identity. */
const KINDS = 8;
const OVERFLOW_KIND = 7;

function kindTag(kind: IdentityKind): number {
  if (kind === 'key') return 0;
  if (kind === 'ip') return 1;
  if (kind === 'user') return 2;
  if (kind === 'apiKey') return 3;
  if (kind === 'hashed') return 4;
  return kind === 'tenant' ? 5 : 6;
}

const idOf = (claim: Claim): string => (claim.overflowed ? '' : claim.key.id);
const isPinned = (claim: Claim): boolean =>
  claim.verdict !== ALLOWED || claim.rule.algorithm === LEASES || claim.overflowed;
const find = (table: KeyTable, tag: number, id: string): number => table.find(hashOf(tag, id), tag, id);

export class Shelf {
  private readonly state = emptyState();
  /** The row of the claim that was loaded last, or -1. */
  private row = -1;

  constructor(
    readonly states: KeyTable,
    private readonly penalties: KeyTable,
    private readonly variantNumber: number,
    private readonly maxKeys: number,
    /** Lent to each usual consume, so that none allocates a claim. */
    private readonly spare: Claim,
  ) {
    spare.state = this.state;
  }

  holds(claim: Claim): boolean {
    return find(this.states, this.tagOf(claim), claim.key.id) >= 0;
  }

  /** See `LocalStore`. It leaves to `load` and `save` penalties, and new keys that a full table must make room for. */
  consumeUsual(
    rule: Rule,
    { kind, id }: Identity,
    cost: number,
    nowMs: number,
    epoch: number,
  ): Step | undefined {
    const { states, penalties, state, spare } = this;
    if (penalties.size > 0 && find(penalties, kindTag(kind), id) >= 0) return undefined;
    const tag = this.variantNumber * KINDS + kindTag(kind);
    const hash = hashOf(tag, id);
    let row = states.find(hash, tag, id);
    if (row < 0 && states.size >= this.maxKeys) return undefined;
    readState(row < 0 ? undefined : states.pageOf(row), row, nowMs, state);
    spare.rule = rule;
    spare.cost = cost;
    if (!chargeIfRoom(spare, nowMs, epoch)) {
      if (rule.lockout !== undefined) return undefined;
      refuse(spare, nowMs);
    }
    if (row < 0) row = this.insert(states, hash, tag, id, nowMs);
    const page = states.pageOf(row);
    writeState(page, row, state);
    notePressure(page, row, spare, false);
    return spare;
  }

  load(claim: Claim, operation: number, nowMs: number): Claim {
    const { state, states } = this;
    const tag = this.tagOf(claim);
    // A decision of several limits loads its claims twice.
    if (!states.isAt(this.row, tag, idOf(claim))) this.row = find(states, tag, idOf(claim));
    const { row } = this;
    const page = row < 0 ? undefined : states.pageOf(row);
    readState(page, row, nowMs, state);
    state.changed = false;
    claim.state = state;
    if (claim.rule.algorithm >= SLIDING_LOG)
      state.entries = (state.epoch === 0 ? undefined : page!.entries![placeOf(row)]) ?? new MemoryEntries();
    if (this.penalties.size > 0 || claim.rule.lockout !== undefined || operation === BLOCK)
      this.loadPenalty(claim, operation, nowMs);
    return claim;
  }

  save(claim: Claim, answered: boolean, operation: number, nowMs: number): void {
    const { state, states } = this;
    let { row } = this;
    if (state.epoch !== 0) {
      if (row < 0) {
        const tag = this.tagOf(claim);
        row = this.insert(states, hashOf(tag, idOf(claim)), tag, idOf(claim), nowMs);
      }
      const page = states.pageOf(row);
      if (state.changed) writeState(page, row, state);
      if (state.changed && state.entries) (page.entries ??= [])[placeOf(row)] = state.entries;
      if (answered && (state.changed || operation === CONSUME))
        notePressure(page, row, claim, isPinned(claim));
    } else if (state.changed && row >= 0) {
      states.remove(row);
    }
    if (claim.penalty !== undefined) this.savePenalty(claim, operation, nowMs);
  }

  private insert(table: KeyTable, hash: number, tag: number, id: string, nowMs: number): number {
    if (table.size >= ROWS_LEFT_TO_TIMER || table.size * 2 >= this.maxKeys)
      table.sweep(nowMs, ROWS_SWEPT_PER_NEW_KEY);
    return table.insert(hash, tag, id);
  }

  private tagOf(claim: Claim): number {
    return this.variantNumber * KINDS + (claim.overflowed ? OVERFLOW_KIND : kindTag(claim.key.kind));
  }

  private loadPenalty(claim: Claim, operation: number, nowMs: number): void {
    const row = this.penalties.size > 0 ? find(this.penalties, kindTag(claim.key.kind), claim.key.id) : -1;
    // Strangers drain the overflow bucket, so being refused there is no offence.
    const mayMakeOne = operation === BLOCK || (claim.rule.lockout !== undefined && !claim.overflowed);
    if (row >= 0 || mayMakeOne) claim.penalty = readPenalty(this.penalties, row, nowMs);
  }

  /** Penalties are never evicted. With no room, a lockout is dropped, and the limit itself still refuses. */
  private savePenalty(claim: Claim, operation: number, nowMs: number): void {
    const { penalties, maxKeys } = this;
    const penalty = claim.penalty!;
    claim.penalty = undefined;
    if (!penalty.changed) return;
    const tag = kindTag(claim.key.kind);
    penalties.sweep(nowMs, ROWS_SWEPT_PER_NEW_KEY);
    const hash = hashOf(tag, claim.key.id);
    const row = penalties.find(hash, tag, claim.key.id);
    if (row >= 0 || penalties.size < maxKeys) {
      writePenalty(
        penalties,
        row < 0 ? this.insert(penalties, hash, tag, claim.key.id, nowMs) : row,
        penalty,
      );
    } else if (operation === BLOCK) {
      const { name } = claim.budget.policy;
      throw new WeirgateError(
        'WEIRGATE_STORE_FULL',
        `Policy "${name}" already holds ${maxKeys} blocks and lockouts. Raise maxKeys.`,
      );
    }
  }
}
