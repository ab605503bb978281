import { forEachStep, type MapKernel } from '@tensorloom/core/backend';
import type { Operands } from '../elements.js';
import { addressedBy, evaluatorOf } from '../expression.js';

export function map(kernel: MapKernel, operands: Operands): void {
  const { sideOutputs = [] } = kernel;
  const values = new Float64Array(kernel.body.length);
  const body = evaluatorOf(kernel.body, operands, values);
  forEachStep(kernel.shape, addressedBy(kernel), (addresses) => {
    operands.output.set(addresses[addresses.length - 1], body(addresses));
    for (const { output, node } of sideOutputs) {
      operands.outputs[output].set(addresses[addresses.length - 1 - output], values[node]);
    }
  });
}
