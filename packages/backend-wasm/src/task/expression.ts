import type { Expression, ExpressionNode, ScalarOp, SideOutput } from '@tensorloom/core/backend';
import { floats, Ints, ints, type Numbers } from '../assembler/numbers.js';
import { applyOp, cast, typed } from '../math/scalar-ops.js';
import type { Lanes, Place } from './lanes.js';
import type { Task } from './task.js';

/** Writes the code of one of core's expressions, for the given lanes, and of the stores of its `sides`. */
export function evaluate(
  expression: Expression,
  task: Task,
  place: Place,
  lanes?: Lanes,
  accumulator?: Numbers,
  sides: readonly SideOutput[] = [],
): Numbers {
  const values: Numbers[] = [];
  const isUniform = (index: number) => ['constant', 'scalar'].includes(expression[index].op);
  const writeNode = (node: ExpressionNode): Numbers => {
    const { type } = node;
    switch (node.op) {
      case 'input':
        return task.inputs[node.index].load(place, lanes);
      case 'position':
        return typed(task.positions[node.index].counters(place, lanes), type);
      case 'scalar':
        return task.scalar(node.index, type);
      case 'constant':
        return type === 'float32' ? floats(Number(node.value)) : typed(ints(Number(node.value)), type);
      case 'accumulator':
        return cast(accumulator as Numbers, type);
    }
    const args = node.args.map((index) => values[index]);
    const isShift = node.op === 'shiftLeft' || node.op === 'shiftRight';
    // One instruction, where counts that differ between lanes take a dozen.
    if (isShift && args[0] instanceof Ints && isUniform(node.args[1])) return args[0][node.op](args[1].lane(0));
    return applyOp(node.op, type, args);
  };
  for (const node of expression) values.push(writeNode(node));
  for (const { output, node } of sides) task.outputs[output].store(place, values[node], lanes);
  return values[values.length - 1];
}

const LONG_OPS: readonly string[] = [
  ...['exp', 'expm1', 'log', 'log1p', 'log2', 'sin', 'cos', 'tanh', 'erf', 'erfc'],
  ...['atan2', 'pow', 'floorDiv', 'remainder'],
] as ScalarOp[];

/** A guess at the cycles for one element. */
export function cyclesOf(expression: Expression): number {
  return expression.reduce((sum, { op }) => sum + (LONG_OPS.includes(op) ? 3 : op === 'input' ? 0.3 : 0.1), 0.2);
}

/** How many vectors to take in a turn of a loop. A long expression hides the cost of the loop, and would only make the code large. */
export function batchFor(expression: Expression): number {
  return cyclesOf(expression) < 2 ? 4 : 1;
}

/** The indices of the inputs that it reads. */
export function inputsOf(expression: Expression): number[] {
  return expression.flatMap((node) => (node.op === 'input' ? [node.index] : []));
}
