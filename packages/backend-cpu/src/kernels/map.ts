import { forEachStep, type MapKernel } from '@tensorloom/core/backend';
import type { Operands } from '../elements.js';
import { addressedBy, evaluatorOf } from '../expression.js';

export function map(kernel: MapKernel, operands: Operands): void {
  const body = evaluatorOf(kernel.body, operands);
  forEachStep(kernel.shape, addressedBy(kernel), (addresses) => {
    operands.output.set(addresses[addresses.length - 1], body(addresses));
  });
}
