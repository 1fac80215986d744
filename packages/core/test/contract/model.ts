// Each algorithm by its definition, over the whole history of charges, in BigInt. Slow, and shares nothing with
// the engine.
const floorDiv = (a, b) => (a >= 0n ? a / b : -((-a + b - 1n) / b));
const sum = (charges) => charges.reduce((total, { cost }) => total + BigInt(cost), 0n);

/** The debt times the window: the worst backlog since any one charge. */
function debt(charges, limit, window, now) {
  let worst = 0n;
  charges.forEach(({ atMs }, index) => {
    const backlog = sum(charges.slice(index)) * window - (now - BigInt(atMs)) * limit;
    if (backlog > worst) worst = backlog;
  });
  return worst;
}

/** Units that may be spent at `nowMs`, given `charges` of `{ atMs, cost }` in time order. */
export function modelRoom(
  { algorithm, limit, windowMs, capacity = limit, maxWaitMs = windowMs },
  charges,
  nowMs,
) {
  const [max, window, now] = [limit, windowMs, nowMs].map(BigInt);
  const within = (from, to) => sum(charges.filter(({ atMs }) => atMs >= from && atMs < to));
  const start = (now / window) * window;
  const room = {
    'token-bucket': () => floorDiv(BigInt(capacity) * window - debt(charges, max, window, now), window),
    'leaky-bucket': () => 1n + floorDiv(BigInt(maxWaitMs) * max - debt(charges, max, window, now), window),
    'fixed-window': () => max - within(start, start + window),
    'sliding-log': () => max - within(now - window + 1n, now + 1n),
    'sliding-window': () =>
      floorDiv(
        (max - within(start, start + window)) * window -
          within(start - window, start) * (start + window - now),
        window,
      ),
  }[algorithm]();
  return Math.max(0, Number(room));
}
