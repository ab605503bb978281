// A run is thorough with `--thorough`, or on a GPU. Any other run skips the tests that are marked here, and counts them.
import { inject } from 'vitest';

/** The options of a test or a `describe` that is too slow for CI, and overlaps with others. */
export const THOROUGH = { tags: ['thorough'] };

/** Call it before any adapter is asked for. Lavapipe offers no subgroup matrices at the width that vitest.config.ts sets. */
export function keepSubgroupMatrices(): void {
  if (!inject('thorough')) delete process.env.LP_NATIVE_VECTOR_WIDTH;
}
