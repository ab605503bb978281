import { isFloat, isNarrowFloat, scalarTypeOf } from '../../data/dtype.js';
import type { Expression } from '../../kernel/expression.js';
import { accumulator, load } from '../../kernel/formula/term.js';
import type { Kernel, ReduceKernel } from '../../kernel/kernel.js';
import { kindOf } from '../../kernel/kinds.js';
import { withLoops } from '../../kernel/loops.js';
import { scalarIn } from '../../tensor/flag.js';
import { launch } from '../../tensor/launch.js';
import { launchReduce } from '../../tensor/launch-formula.js';
import { scope } from '../../tensor/scope.js';
import { readsOf, type Step } from '../../tensor/step.js';
import { Storage, viewOf } from '../../tensor/storage.js';
import { Tensor } from '../../tensor/tensor.js';
import { type Binding, type BoundStep, launchForExamples, withExamples } from './batching.js';
import { launchFolded, launchIfSupported } from './folding.js';

// The gradient of a weight that all examples share is the sum of theirs. Storing each first would take the weight's memory many
// times over, so the sum moves back through what is linear, and into the kernel that sums already.

/** How a value depends on what differs between the examples. */
type Degree = 'zero' | 'constant' | 'linear' | 'other';

/** The traced storage that a run must leave behind: for every example, or only summed over them. */
export interface Wanted {
  readonly whole: readonly Storage[];
  readonly summed: readonly Storage[];
}

/** The steps that need only give the sum over the examples. `varies` tells of the storage that none of them makes. */
export function planSums(
  steps: readonly Step[],
  wanted: Wanted,
  varies: (storage: Storage) => boolean,
  draws: (step: Step) => boolean,
): Set<Step> {
  const degrees = new Map<Storage, Degree>();
  const degreeOf = (storage: Storage) => degrees.get(storage) ?? (varies(storage) ? 'linear' : 'constant');
  /** The degree of one of a step's formulas. A narrow float may not hold a sum that the wider result does. */
  const degreeIn = ({ inputs, outputs, scalars }: Step, formula: Expression, ofVarying: Degree = 'linear') =>
    degreeOfFormula(formula, scalars, (index) => {
      const { dtype } = inputs[index];
      const canSum = isFloat(dtype) && (!isNarrowFloat(dtype) || dtype === outputs[0].dtype);
      return degreeOf(inputs[index]) !== 'linear' ? degreeOf(inputs[index]) : canSum ? ofVarying : 'other';
    });
  for (const step of steps) {
    const { kernel, base } = step;
    const isZero = kernel.kind === 'map' && !base && degreeIn(step, kernel.body) === 'zero';
    const isVarying = draws(step) || readsOf(step).some((storage) => degreeOf(storage) === 'linear');
    for (const output of step.outputs) degrees.set(output, isVarying ? 'linear' : isZero ? 'zero' : 'constant');
  }

  /** Whether the step can give the sum, and whether the sums of its inputs are then enough. */
  const abilityOf = (step: Step): 'sums' | 'passes' | undefined => {
    const { kernel, base } = step;
    if (draws(step) || (base && degreeOf(base) === 'constant')) return undefined;
    if (kernel.epilogue && degreeIn(step, kernel.epilogue, 'other') !== 'linear') return undefined;
    if (kernel.kind === 'map') return degreeIn(step, kernel.body) === 'linear' ? 'passes' : undefined;
    if (kernel.kind === 'reduce' && kernel.reduction === 'sum') {
      return degreeIn(step, kernel.prologue) === 'linear' ? 'passes' : 'sums';
    }
    return summedLoopOf(kernel) >= 0 || (kernel.kind === 'scatter' && kernel.combine === 'add') ? 'sums' : undefined;
  };
  const whole = new Set(wanted.whole);
  const summing = new Set<Step>();
  for (const step of steps.toReversed()) {
    const [output, ...others] = step.outputs;
    const isOnlySummed = others.length === 0 && !whole.has(output) && degreeOf(output) === 'linear';
    const ability = isOnlySummed ? abilityOf(step) : undefined;
    if (ability) summing.add(step);
    if (ability !== 'passes') for (const storage of ability ? step.inputs : readsOf(step)) whole.add(storage);
  }
  return summing;
}

function summedLoopOf(kernel: Kernel): number {
  const { sums, loops } = kindOf(kernel);
  return kernel.kind === 'matmul' ? kernel.shape.length - 1 : sums ? loops.indexOf(sums) : -1;
}

/** An accumulator counts as linear. */
function degreeOfFormula(formula: Expression, scalars: Step['scalars'], ofInput: (index: number) => Degree): Degree {
  const degrees: Degree[] = [];
  const joined = (a: Degree, b: Degree) => (a === b || b === 'zero' ? a : a === 'zero' ? b : 'other');
  const isFixed = (degree: Degree) => degree === 'constant' || degree === 'zero';
  const degreeOf = (node: Expression[number]): Degree => {
    if (node.op === 'input') return ofInput(node.index);
    if (node.op === 'accumulator') return 'linear';
    if (node.op === 'constant') return node.value === 0 ? 'zero' : 'constant';
    if (!('args' in node)) return node.op === 'scalar' && scalars[node.index] === 0 ? 'zero' : 'constant';
    const args = node.args.map((arg) => degrees[arg]);
    const [a, b, c] = args;
    if (node.op === 'neg' || (node.op === 'cast' && isFloat(node.type))) return a;
    if (args.every(isFixed)) return 'constant';
    if (node.op === 'add' || node.op === 'sub') return joined(a, b);
    if (node.op === 'where') return isFixed(a) && joined(b, c) === 'linear' ? 'linear' : 'other';
    if ((node.op === 'mul' || node.op === 'div') && isFixed(b)) return a;
    return node.op === 'mul' && isFixed(a) ? b : 'other';
  };
  for (const node of formula) degrees.push(degreeOf(node));
  return degrees[degrees.length - 1];
}

/** Runs one of the steps that `planSums` gave. */
export function launchSummed(op: string, step: BoundStep): Binding[] {
  const { kernel, count, inputs, scalars } = step;
  let sum = { storage: Storage.like(step.outputs[0]), stride: 0, isSum: true };
  scope(() => {
    const held = (storage: Storage) => new Tensor(scalarIn(storage)).value.storage;
    const summed = (binding: Binding) => (binding.stride > 0 ? held(sumOf(binding, count)) : binding.storage);
    const base = step.base && summed(step.base);
    if (kernel.kind === 'map' || inputs.some(({ isSum }) => isSum)) {
      launch({ kernel, inputs: inputs.map(summed), outputs: [sum.storage], scalars, base });
      return;
    }
    const wide = withExamples(step, [sum], base);
    const loop = summedLoopOf(kernel);
    const reducing = wide.kernel.kind === 'reduce' ? { ...wide, kernel: reducingExamples(wide.kernel) } : wide;
    if (loop >= 0 ? launchFolded(wide, loop) : launchIfSupported(reducing)) return;
    const [each] = launchForExamples(op, step);
    sum = { ...sum, storage: sumOf({ ...each, storage: held(each.storage) }, count) };
  });
  return [sum];
}

function sumOf({ storage, stride }: Binding, count: number): Storage {
  const { device, dtype } = storage;
  const shape = [count, stride];
  const prologue = load(viewOf(storage, { shape, strides: [stride, 1], offset: 0 }));
  const epilogue = accumulator(scalarTypeOf(dtype));
  return launchReduce({ device, dtype, shape, reduction: 'sum', axes: [0], prologue, epilogue }).storage;
}

/** Makes the first loop the outermost of those that are reduced. */
function reducingExamples(kernel: ReduceKernel): ReduceKernel {
  const { shape, reducedAxes } = kernel;
  const moved = (list: readonly number[]) => list.slice(1).toSpliced(shape.length - 1 - reducedAxes, 0, list[0]);
  const turned = withLoops(kernel, moved(shape), ({ strides }) => ({ strides: moved(strides) }));
  return { ...turned, reducedAxes: reducedAxes + 1 };
}
