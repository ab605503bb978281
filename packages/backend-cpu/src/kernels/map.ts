import type { MapKernel } from '@tensorloom/core/backend';
import type { Operands } from '../elements.js';
import { addressedBy, evaluatorOf, forEachRun, storeRun } from '../expression.js';

export function map(kernel: MapKernel, operands: Operands): void {
  const { body, sideOutputs = [] } = kernel;
  const evaluate = evaluatorOf(body, operands);
  forEachRun(kernel.shape, addressedBy(kernel), (run) => {
    const values = evaluate(run);
    storeRun(operands, 0, run, values[body.length - 1]);
    for (const { output, node } of sideOutputs) storeRun(operands, output, run, values[node]);
  });
}
