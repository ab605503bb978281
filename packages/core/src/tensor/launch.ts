import { activeTrace } from '../compile/trace.js';
import type { Addressing } from '../data/layout.js';
import type { Operand } from '../kernel/kernel.js';
import { execute, type Step } from './step.js';
import type { Storage } from './storage.js';

/** The one door from ops to devices: runs a step now, or records it if `compile` is tracing. */
export function launch(step: Step): void {
  const trace = activeTrace();
  if (trace) trace.record(step);
  else execute(step, step.outputs[0].device.prepare(step.kernel), step.base?.references === 1);
}

/** How a kernel sees `storage` through an addressing over the kernel's loops. */
export function operandOf({ dtype }: Storage, { strides, offset }: Addressing): Operand {
  return { dtype, strides, offset };
}
