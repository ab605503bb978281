import { availableParallelism } from 'node:os';
import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    include: ['{packages,apps}/*/test/**/*.test.ts', 'test/**/*.test.ts'],
    setupFiles: ['test/calm-polling.ts'],
    // Tests import the built packages by their public names. Node loads those itself, as it does for users.
    server: { deps: { external: [/\/dist\//] } },
    // Software adapters compile shaders slowly.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // Most of the time goes into compiling shaders, on one thread, so two cores can take two files.
    maxWorkers: Math.max(2, availableParallelism() - 1),
  },
});
