import type { Reporter, TestModule } from 'vitest/node';

/** Counts the tests that a run which is not thorough has left out, so that no run looks complete when it was not. */
export class LeftOutReporter implements Reporter {
  onTestRunEnd(modules: readonly TestModule[]): void {
    const lines = modules.flatMap(({ children, relativeModuleId }) => {
      const tests = [...children.allTests()];
      const count = tests.filter(({ tags }) => tags.includes('thorough')).length;
      return count === 0 ? [] : [`  ${relativeModuleId}: ${count} of ${tests.length} tests`];
    });
    if (lines.length === 0) return;
    const advice = '`npm test -- --thorough` runs them, as does any run on a GPU. `--reporter=verbose` names them.';
    process.stderr.write(['LEFT OUT to save time:', ...lines.sort(), advice, ''].join('\n'));
  }
}
