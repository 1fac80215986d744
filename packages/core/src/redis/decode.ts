// Reads a batch's answers. See `protocol.ts`.
import { ALLOWED } from '../algorithms/model';
import { chargeIfRoom } from '../algorithms/operations';
import { emptyState, type Claim } from '../stores/claim';
import { CHARGED_AT, CHARGED_NOW, CODES } from './protocol';
import { RECORD_BYTES } from './record';

export type Reply = readonly (number | Buffer | null)[];

const state = emptyState();
const record = new Uint8Array(RECORD_BYTES);
const doubles = new DataView(record.buffer, 1);

function repeatCharge(value: Buffer | null, batchMs: number, epoch: number, claim: Claim): void {
  if (value === null) record.fill(0);
  else record.set(value);
  state.atMs = doubles.getFloat64(16, true);
  state.spent = doubles.getFloat64(24, true);
  state.extra = doubles.getFloat64(32, true);
  state.charged = doubles.getFloat64(40, true);
  state.epoch = doubles.getFloat64(48, true);
  claim.state = state;
  claim.verdict = ALLOWED;
  claim.retryAfterMs = 0;
  chargeIfRoom(claim, batchMs, epoch);
}

/** Returns where the next answer starts. */
function decodeNumbers(reply: readonly number[], at: number, batchMs: number, claim: Claim): number {
  const code = reply[at] % CODES;
  claim.remaining = (reply[at] - code) / CODES;
  claim.resetMs = reply[at + 1];
  if (code < CHARGED_NOW) {
    claim.verdict = code;
    claim.retryAfterMs = reply[at + 2];
    claim.delayMs = reply[at + 3];
    claim.epoch = 0;
    return at + 4;
  }
  claim.verdict = ALLOWED;
  claim.retryAfterMs = 0;
  claim.epoch = reply[at + 2];
  claim.chargedThrough = reply[at + 3];
  claim.chargedAtMs = code === CHARGED_AT ? reply[at + 4] : batchMs;
  claim.delayMs = code === CHARGED_AT ? reply[at + 5] : 0;
  return at + (code === CHARGED_AT ? 6 : 4);
}

/** Reads the answers of one call, which had this epoch, into its claims. Returns where the next call's start. */
export function decodeCall(
  reply: Reply,
  from: number,
  batchMs: number,
  epoch: number,
  claims: readonly Claim[],
): number {
  let at = from;
  for (const claim of claims) {
    const first = reply[at];
    if (typeof first === 'number') {
      at = decodeNumbers(reply as readonly number[], at, batchMs, claim);
    } else {
      repeatCharge(first, batchMs, epoch, claim);
      at++;
    }
  }
  return at;
}
