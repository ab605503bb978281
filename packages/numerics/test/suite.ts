import type { Device } from '@tensorloom/core';
import { type TestOptions, test } from 'vitest';
import { type Case, runCase } from './cases.js';

export function testCases(device: Device, cases: readonly Case[], options: TestOptions = {}): void {
  for (const each of cases) test(each.name, options, async () => void (await runCase(each, device)));
}

/** Those whose names match, and the others. */
export function split(cases: readonly Case[], pattern: RegExp): [Case[], Case[]] {
  return [cases.filter(({ name }) => pattern.test(name)), cases.filter(({ name }) => !pattern.test(name))];
}
