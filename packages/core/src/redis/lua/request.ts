// Reads a batch's request into the step. See `../protocol.ts`.
import { isPlain } from '../../algorithms/operations';
import {
  CLAIM_BYTES,
  CLAIM_LAYOUT,
  HEADER_LAYOUT,
  PENALTY_RULE_AT,
  PENALTY_RULE_LAYOUT,
  RECEIPT_LAYOUT,
  RULE_LAYOUT,
} from '../protocol';
import { unpackAt } from './records';
import { rule, step } from './step';

export const request = ARGV[0];
export const [batchId, deadlineMs, testClockMs, keyCount, runsEndAt] = unpackAt(HEADER_LAYOUT, request, 1);

/** Of the claim that was read last. */
export let keyPlace = 0;
export let logPlace = 0;
export let ruleVariant = 0;
export let ruleIsPlain = false;

let loadedRuleAt = 0;
let penaltyRuleAt = 0;
/** Made only for a batch with several rules, whose claims take turns with them. */
let knownRules: LuaTable<number, number[] | undefined> | undefined;

function setRule(
  variant: number,
  algorithm: number,
  limit: number,
  windowMs: number,
  capacity: number,
  maxWaitMs: number,
): void {
  ruleVariant = variant;
  rule.algorithm = algorithm;
  rule.limit = limit;
  rule.windowMs = windowMs;
  rule.capacity = capacity;
  rule.maxWaitMs = maxWaitMs;
  ruleIsPlain = isPlain(rule);
}

function loadRule(ruleAt: number): void {
  if (loadedRuleAt === 0) {
    const [variant, algorithm, limit, windowMs, capacity, maxWaitMs] = unpackAt(
      RULE_LAYOUT,
      request,
      runsEndAt + ruleAt,
    );
    setRule(variant, algorithm, limit, windowMs, capacity, maxWaitMs);
  } else {
    if (knownRules === undefined) knownRules = new LuaTable();
    let fields = knownRules.get(ruleAt);
    if (fields === undefined) {
      fields = [...unpackAt(RULE_LAYOUT, request, runsEndAt + ruleAt)];
      knownRules.set(ruleAt, fields);
    }
    setRule(fields[0], fields[1], fields[2], fields[3], fields[4], fields[5]);
  }
  loadedRuleAt = ruleAt;
}

/** The usual consume does without these. */
export function readPenaltyRule(): void {
  if (penaltyRuleAt === loadedRuleAt) return;
  penaltyRuleAt = loadedRuleAt;
  const [shadow, baseMs, maxMs, forgiveAfterMs] = unpackAt(
    PENALTY_RULE_LAYOUT,
    request,
    runsEndAt + loadedRuleAt + PENALTY_RULE_AT,
  );
  rule.shadow = shadow === 1;
  rule.lockout = baseMs > 0 ? { baseMs, maxMs, forgiveAfterMs } : undefined;
}

export function readClaim(claimAt: number): void {
  const [ownKey, ownLog, ownRule, cost] = unpackAt(CLAIM_LAYOUT, request, claimAt);
  if (ownRule !== loadedRuleAt) loadRule(ownRule);
  keyPlace = ownKey;
  logPlace = ownLog;
  step.cost = cost;
}

export function readReceipt(claimAt: number): void {
  const [epoch, chargedAtMs, chargedThrough] = unpackAt(RECEIPT_LAYOUT, request, claimAt + CLAIM_BYTES);
  step.epoch = epoch;
  step.chargedAtMs = chargedAtMs;
  step.chargedThrough = chargedThrough;
}
