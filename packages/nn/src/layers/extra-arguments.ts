import { ArgumentError } from '@tensorloom/core';
import { describe } from '@tensorloom/core/toolkit';

/** For a layer that takes one tensor, and that people expect to take options too. */
export function refuseExtra(layer: string, extra: readonly unknown[], remedy: string): void {
  const given = extra.find((argument) => argument !== undefined);
  if (given !== undefined) throw new ArgumentError(`${layer}.forward: ${describe(given)} would be ignored. ${remedy}`);
}
