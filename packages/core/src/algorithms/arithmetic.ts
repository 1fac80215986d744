// Exact arithmetic on products that may pass 2^53, such as a billion units times a month of milliseconds.

const EXACT_BELOW = 2 ** 52;

/**
 * `a * b` modulo `divisor`, by doubling, for `a` below `divisor`; or the quotient.
 * @noInline
 */
function longDivide(a: number, b: number, divisor: number, wantQuotient: boolean): number {
  let bit = 1;
  while (bit * 2 <= b) bit *= 2;
  let rest = b;
  let quotient = 0;
  let remainder = 0;
  while (bit >= 1) {
    quotient *= 2;
    remainder *= 2;
    if (rest >= bit) {
      rest -= bit;
      remainder += a;
    }
    while (remainder >= divisor) {
      remainder -= divisor;
      quotient += 1;
    }
    bit /= 2;
  }
  return wantQuotient ? quotient : remainder;
}

function longMulDiv(a: number, b: number, addend: number, divisor: number): number {
  const whole = Math.floor(a / divisor);
  const carried = Math.floor((longMulMod(a, b, divisor) + addend) / divisor);
  return whole * b + longDivide(a - whole * divisor, b, divisor, true) + carried;
}

function longMulMod(a: number, b: number, divisor: number): number {
  return longDivide(a - Math.floor(a / divisor) * divisor, b, divisor, false);
}

/** `floor((a * b + addend) / divisor)` for whole `a`, `b` >= 0. The addend may be negative. */
export function mulDiv(a: number, b: number, addend: number, divisor: number): number {
  const product = a * b;
  if (product < EXACT_BELOW) return Math.floor((product + addend) / divisor);
  return longMulDiv(a, b, addend, divisor);
}

/** `(a * b) % divisor` for whole `a`, `b` >= 0. */
export function mulMod(a: number, b: number, divisor: number): number {
  const product = a * b;
  if (product < EXACT_BELOW) return product - Math.floor(product / divisor) * divisor;
  return longMulMod(a, b, divisor);
}
