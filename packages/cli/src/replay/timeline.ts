/** Each is a multiple of the one before, so that slices merge exactly. */
const STEPS_MS = [1, 5, 10, 60, 300, 600, 3600, 21_600, 86_400, 604_800].map((seconds) => seconds * 1000);
const MAX_SLICES = 400;

export interface Slice {
  startMs: number;
  requests: number;
  refused: number;
}

/** Counts over time, in slices that widen as the log goes on. Times never go back. */
export function createTimeline() {
  let stepMs = STEPS_MS[0];
  let slices: Slice[] = [];
  let current: Slice = { startMs: -Infinity, requests: 0, refused: 0 };
  let [firstMs, lastMs] = [NaN, NaN];

  function sliceAt(timeMs: number): Slice {
    const startMs = timeMs - (timeMs % stepMs);
    if (slices.at(-1)?.startMs !== startMs) slices.push({ startMs, requests: 0, refused: 0 });
    return slices.at(-1)!;
  }

  function widen(): void {
    const narrow = slices;
    stepMs = STEPS_MS.find((step) => step > stepMs) ?? stepMs * 4;
    slices = [];
    for (const { startMs, requests, refused } of narrow) {
      const slice = sliceAt(startMs);
      slice.requests += requests;
      slice.refused += refused;
    }
  }

  return {
    count(timeMs: number, refused: boolean): void {
      if (timeMs >= current.startMs + stepMs) {
        firstMs ||= timeMs;
        while ((timeMs - firstMs) / stepMs >= MAX_SLICES) widen();
        current = sliceAt(timeMs);
      }
      lastMs = timeMs;
      current.requests++;
      if (refused) current.refused++;
    },

    /** Slices without requests are left out. */
    summary: () => ({
      from: new Date(firstMs).toISOString(),
      to: new Date(lastMs).toISOString(),
      timeline: {
        stepMs,
        slices: slices.map(({ startMs, ...counts }) => ({
          start: new Date(startMs).toISOString(),
          ...counts,
        })),
      },
    }),
  };
}
