import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

/** Vitest starts the largest files first, but the slowest are the short ones that run the conformance suite. */
class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const isSlow = ({ moduleId }: TestSpecification) => Number(/conformance\/test\/\w+\.gpu\./.test(moduleId));
    return (await super.sort(files)).sort((a, b) => isSlow(b) - isSlow(a));
  }
}

export default defineConfig({
  test: {
    include: ['{packages,apps}/*/test/**/*.test.ts', 'test/**/*.test.ts'],
    sequence: { sequencer: SlowestFirst },
    // Tests import the built packages by their public names. Node loads those itself, as it does for users.
    server: { deps: { external: [/\/dist\//] } },
    // Software adapters compile shaders slowly.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most of the time goes into compiling shaders, on one thread, so two cores can take two files.
    maxWorkers: Math.max(2, availableParallelism() - 1),
  },
});
