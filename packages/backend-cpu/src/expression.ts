import type { Addressing, Expression, LoopNest } from '@tensorloom/core/backend';
import type { Operands } from './elements.js';
import { scalarFunction, TO_TYPE } from './scalar-ops.js';

/** Computes an expression at one step of a kernel's loops. `addresses` are in the order of `addressedBy`. */
export type Evaluator = (addresses: readonly number[], accumulator?: number) => number;

/** Everything in a kernel that has an address: the inputs, then the positions, then the outputs, with the first output last. */
export function addressedBy({ inputs, positions = [], outputs }: LoopNest): Addressing[] {
  return [...inputs, ...positions, ...outputs.toReversed()];
}

/** It leaves the value of each node in `results`. */
export function evaluatorOf(
  expression: Expression,
  { inputs, scalars }: Operands,
  results = new Float64Array(expression.length),
): Evaluator {
  const steps = expression.map((node): Evaluator => {
    const toType = TO_TYPE[node.type];
    switch (node.op) {
      case 'input':
        return (addresses) => inputs[node.index].get(addresses[node.index]);
      case 'position':
        return (addresses) => addresses[inputs.length + node.index];
      case 'scalar':
        return () => toType(scalars[node.index]);
      case 'constant':
        return () => toType(Number(node.value));
      case 'accumulator':
        // Left in float64, so that a sum which would overflow float32 still gives its mean.
        return (_, accumulator = 0) => accumulator;
      default: {
        const compute = scalarFunction(node.op, node.type);
        const [a, b = a, c = a] = node.args;
        return () => toType(compute(results[a], results[b], results[c]));
      }
    }
  });
  return (addresses, accumulator) => {
    for (let i = 0; i < steps.length; i++) results[i] = steps[i](addresses, accumulator);
    return results[steps.length - 1];
  };
}
