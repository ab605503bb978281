import { availableParallelism } from 'node:os';
import { configDefaults, defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';
import { findAdapter } from './scripts/adapter.js';
import { LeftOutReporter } from './test/left-out-reporter.js';

const ALL = ['{packages,apps}/*/test/**/*.test.ts', 'test/**/*.test.ts'];

/** The slow tier. Every other file is in the fast one. */
const SLOW = [
  '{packages/*/test,apps/*/test,test}/**/*.slow.{test,gpu.test}.ts',
  'test/{browser,packages}/**/*.test.ts',
  'packages/*/test/published.*test.ts',
  'packages/models/test/*.gpu.test.ts',
];

/** Vitest starts the largest files first, but the slowest are short ones that run whole suites or compile shaders. */
class SlowestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const weigh = ({ moduleId }: TestSpecification) =>
      [/\.gpu\./, /conformance(\.test|\/test\/baseline)/, /\/baseline\./].filter((sign) => sign.test(moduleId)).length;
    return (await super.sort(files)).sort((a, b) => weigh(b) - weigh(a));
  }
}

// The modes `fast` and `slow` run one tier, and any other runs both.
export default defineConfig(async ({ mode }) => {
  const thorough = mode === 'thorough' || (await findAdapter(['system'])).adapter?.software === false;
  return {
    test: {
      include: mode === 'slow' ? SLOW : ALL,
      exclude: [...configDefaults.exclude, ...(mode === 'fast' ? SLOW : [])],
      tags: [{ name: 'thorough', description: 'Needs --thorough or a GPU.', ...(thorough ? {} : { skip: true }) }],
      setupFiles: ['test/steady-counts.ts', 'test/plain-environment.ts'],
      sequence: { sequencer: SlowestFirst },
      provide: { thorough },
      // With vectors of half the usual width, lavapipe compiles in two thirds of the time. See `keepSubgroupMatrices`.
      env: thorough ? {} : { LP_NATIVE_VECTOR_WIDTH: '128' },
      reporters: ['default', ...(thorough ? [] : [new LeftOutReporter()])],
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
