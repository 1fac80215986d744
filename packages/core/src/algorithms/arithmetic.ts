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

/** `floor((a * b + addend) / divisor)` for whole `a`, `b` >= 0. The addend may be negative. */
export function mulDiv(a: number, b: number, addend: number, divisor: number): number {
  const product = a * b;
  if (product < EXACT_BELOW) return Math.floor((product + addend) / divisor);
  const whole = Math.floor(a / divisor);
  const rest = a - whole * divisor;
  const carried = Math.floor((longDivide(rest, b, divisor, false) + addend) / divisor);
  return whole * b + longDivide(rest, b, divisor, true) + carried;
}

/** `(a * b) % divisor` for whole `a`, `b` >= 0. */
export function mulMod(a: number, b: number, divisor: number): number {
  const product = a * b;
  if (product < EXACT_BELOW) return product - Math.floor(product / divisor) * divisor;
  return longDivide(a - Math.floor(a / divisor) * divisor, b, divisor, false);
}
