import type { BackendPlugin } from '@tensorloom/core';
import { checkOptions } from '@tensorloom/core/backend';
import { afterAll, beforeAll, describe, it } from 'vitest';
import { checkPlugin, checkSeed } from './arguments.js';
import { formatFailure } from './format.js';
import { DEFAULT_TIMEOUT } from './harness/deadline.js';
import { Session } from './harness/session.js';
import { type SelectionOptions, selectCases } from './selection.js';

/** Declares a vitest test for each case of the suite. A backend that cannot start fails the file. */
export function describeConformance(plugin: BackendPlugin, options: SelectionOptions = {}): void {
  checkPlugin('describeConformance', plugin);
  checkOptions('describeConformance', options, ['filter', 'seed']);
  const seed = checkSeed(options.seed);
  const cases = selectCases(options.filter);

  // The cases share a device, and each counts what it leaves there.
  describe(`conformance of ${plugin.name}`, { concurrent: false, timeout: DEFAULT_TIMEOUT }, () => {
    const session = new Session(plugin, seed);
    beforeAll(async () => void (await session.open()), DEFAULT_TIMEOUT);
    afterAll(() => session.close(), DEFAULT_TIMEOUT);

    for (const [name, testCase] of cases) {
      it(name, async ({ skip }) => {
        const outcome = await session.run(name, testCase);
        if (outcome.status === 'skipped') skip();
        if (outcome.status !== 'failed') return;
        throw new Error(`seed ${seed}\n${formatFailure(testCase.op, outcome.failure, `vitest run -t ${name}`)}`);
      });
    }
  });
}
