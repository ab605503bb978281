// Without a GPU the whole suite is too slow for CI, so by default the slowest tests that overlap with others are left out.
import { beforeEach, inject } from 'vitest';
import { LEFT_OUT } from './left-out-reporter.js';

/**
 * Skips the tests of the current file or `describe` whose names match, unless the run is thorough: with `--thorough`, or
 * on a GPU. They are counted at the end of the run.
 */
export function onlyIfThorough(names: RegExp | ((name: string) => boolean)): void {
  if (inject('thorough')) return;
  const matches = names instanceof RegExp ? (name: string) => names.test(name) : names;
  beforeEach(({ task, skip }) => skip(matches(task.name), LEFT_OUT));
}

/** Call it before any adapter is asked for. Lavapipe offers no subgroup matrices at the width that vitest.config.ts sets. */
export function keepSubgroupMatrices(): void {
  if (!inject('thorough')) delete process.env.LP_NATIVE_VECTOR_WIDTH;
}
