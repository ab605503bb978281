import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { findAdapter } from './scripts/adapter.js';
import { LeftOutReporter } from './test/left-out-reporter.js';

/** Vitest starts the largest files first, but the slowest are the short ones that run whole suites. */
class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isSlow = ({ moduleId }: TestSpecification) =>
      Number(/conformance\/test\/.+\.gpu\.|published\.|bench\.gpu\.|conformance\.test/.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a));
  }
}

export default defineConfig(async ({ mode }) => {
  const thorough = mode === 'thorough' || (await findAdapter(['system'])).adapter?.software === false;
  return {
    test: {
      include: ['{packages,apps}/*/test/**/*.test.ts', 'test/**/*.test.ts'],
      sequence: { sequencer: SlowestFirst },
      provide: { thorough },
      // With vectors of half the usual width, lavapipe compiles in two thirds of the time. See `keepSubgroupMatrices`.
      env: thorough ? {} : { LP_NATIVE_VECTOR_WIDTH: '128' },
      reporters: ['default', new LeftOutReporter()],
      // Tests import the built packages by their public names. Node loads those itself, as it does for users.
      server: { deps: { external: [/\/dist\//] } },
      // Software adapters compile shaders slowly.
      testTimeout: 120_000,
      hookTimeout: 120_000,
      // Most of the time goes into compiling shaders, on one thread, so two cores can take two files.
      maxWorkers: Math.max(2, availableParallelism() - 1),
    },
  };
});
