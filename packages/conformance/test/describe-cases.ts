import { describeConformance } from '@tensorloom/conformance/vitest';
import type { BackendPlugin } from '@tensorloom/core';
import { describe, inject } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { allCases } from '../dist/cases/index.js';
import type { Case } from '../dist/harness/case.js';

export type NamedCase = Case & { readonly name: string; readonly group: string };

export const CASES: readonly NamedCase[] = [...allCases()].map(([name, testCase]) => ({
  ...testCase,
  name,
  group: name.split('/')[0],
}));

/** Declares a test for each of these cases. */
export function describeCases(plugin: BackendPlugin, cases: readonly NamedCase[], seed = 0): void {
  // An empty filter would select the whole suite.
  if (cases.length === 0) throw new Error(`No case was chosen for ${plugin.name}`);
  describeConformance(plugin, { filter: cases.map(({ name }) => name), seed });
}

/** Declares the whole suite, of which the cases that `isUsual` refuses need a thorough run. */
export function describeUsualCases(plugin: BackendPlugin, isUsual: (testCase: NamedCase) => boolean, seed = 0): void {
  const [usual, others] = [CASES.filter(isUsual), CASES.filter((testCase) => !isUsual(testCase))];
  // One device for all, so that no kernel is compiled twice.
  if (inject('thorough')) {
    describeCases(plugin, CASES, seed);
  } else {
    describeCases(plugin, usual, seed);
    describe('when thorough,', THOROUGH, () => describeCases(plugin, others, seed));
  }
}
