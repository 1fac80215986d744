import type { Claim } from '../stores/claim';

/** Applies an operation to claims and fills in their answers, whatever becomes of the store. */
export interface Runner {
  /** Makes no promise when the answers are at hand. Only a reset, block or unblock can fail. */
  run(operation: number, claims: readonly Claim[]): Promise<void> | undefined;
}
