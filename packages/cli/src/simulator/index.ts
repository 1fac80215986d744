// Runs in a browser as well as in Node: the playground is built from it.
export { TARGET_NAMES, TARGETS, type TargetName } from './exporters/targets';
export type { Setup } from './exporters/text';
export {
  simulate,
  trafficFor,
  type Outcome,
  type SimulatedRequest,
  type Summary,
  type Traffic,
} from './simulate';
export type { Subject } from './subject';
export { PATTERN_NAMES, PATTERNS, type PatternName } from './traffic';
export { VARIANT_NAMES, VARIANTS, type VariantName } from './variants';
