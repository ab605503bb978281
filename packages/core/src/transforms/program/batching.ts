import { TraceError } from '../../data/errors.js';
import type { Addressing } from '../../data/layout.js';
import { load } from '../../kernel/formula/term.js';
import type { Kernel } from '../../kernel/kernel.js';
import { formulasOf, kindOf } from '../../kernel/kinds.js';
import { narrowLoop, withLoops } from '../../kernel/loops.js';
import { copy } from '../../ops/evaluate.js';
import { scalarIn } from '../../tensor/flag.js';
import { launch } from '../../tensor/launch.js';
import { launchMapInto } from '../../tensor/launch-formula.js';
import { scope } from '../../tensor/scope.js';
import type { Scalar, Step } from '../../tensor/step.js';
import { Storage, type Value, viewOf } from '../../tensor/storage.js';
import { Tensor } from '../../tensor/tensor.js';
import { launchFolded, launchIfSupported } from './folding.js';
import { inBestForm } from './products.js';

// The batching rule of every op. A kernel is a nest of loops, so the examples are one more loop around it.

/** Where the elements of traced storage are in one call. */
export interface Binding {
  readonly storage: Storage;
  /** The elements from one example to the next, or 0 if all share them. */
  readonly stride: number;
  /** It holds the sum over the examples. */
  readonly isSum?: boolean;
}

/** A traced step, which is to run for `count` examples. */
export interface BoundStep {
  readonly kernel: Kernel;
  readonly count: number;
  readonly inputs: readonly Binding[];
  readonly base?: Binding;
  /** As one example has them. */
  readonly outputs: readonly Storage[];
  readonly scalars: readonly Scalar[];
  /** For each scalar that is a random key: how many numbers an example draws with it. Otherwise 0. */
  readonly counts: readonly number[];
}

/** Whether one launch of a fused kernel can serve many examples, given which inputs vary and whether it draws random numbers. */
export function hasBatchingRule(kernel: Kernel, varies: (input: number) => boolean, draws: boolean): boolean {
  if (draws && !kernel.positions?.length) return false;
  return !kindOf(kernel).folds || foldsOf(kernel, varies).length > 0;
}

/** The loops that can run over the examples too, in a kind that has no batch. */
function foldsOf(kernel: Kernel, varies: (input: number) => boolean): number[] {
  const { folds = {}, loops } = kindOf(kernel);
  return Object.entries(folds)
    .filter(([, shared]) => !kernel.inputs.some(({ name = '' }, input) => varies(input) && shared.includes(name)))
    .map(([loop]) => loops.indexOf(loop));
}

/** Runs a step whose results differ between the examples, and gives those, each example's after the one before. */
export function launchForExamples(op: string, step: BoundStep): Binding[] {
  const { kernel, count, inputs, base } = step;
  if (kernel.kind === 'custom') {
    throw new TraceError(
      `${op}: kernel '${kernel.name}' is your own code, so no loop over the examples can be added to it. ` +
        'Call it outside, on the whole batch.',
    );
  }
  const outputs = step.outputs.map(({ device, dtype, length }) => ({
    storage: new Storage(device, dtype, count * length),
    stride: length,
  }));
  if (count === 0) return outputs;
  scope(() => {
    const wide = withExamples(step, outputs, base && (base.stride > 0 ? base.storage : repeated(base.storage, count)));
    const isLaunched = kindOf(kernel).folds
      ? foldsOf(kernel, (input) => inputs[input].stride > 0).some((loop) => launchFolded(wide, loop))
      : launchIfSupported(kernel.kind === 'matmul' ? inBestForm(wide) : wide);
    if (!isLaunched) launchEach(step, wide);
  });
  return outputs;
}

/** The step with a first loop over the examples. */
export function withExamples(step: BoundStep, outputs: readonly Binding[], base?: Storage): Step {
  const { kernel, count, inputs, scalars } = step;
  const along = <Item extends Addressing>(items: readonly Item[], strideOf: (index: number) => number) =>
    items.map((item, index) => ({ ...item, strides: [strideOf(index), ...item.strides] }));
  const counters = countersOf(step);
  return {
    kernel: {
      ...kernel,
      shape: [count, ...kernel.shape],
      inputs: along(kernel.inputs, (index) => inputs[index].stride),
      outputs: along(kernel.outputs, (index) => outputs[index].stride),
      ...(kernel.positions && { positions: along(kernel.positions, (index) => counters.get(index) ?? 0) }),
    },
    inputs: inputs.map(({ storage }) => storage),
    outputs: outputs.map(({ storage }) => storage),
    scalars,
    base,
  };
}

/** The positions that random keys are hashed with, and how far each counts in one example. The next example counts on from there. */
function countersOf({ kernel, counts }: BoundStep): Map<number, number> {
  // A fused kernel has one position for its own keys.
  const own = 'scalarNames' in kernel && counts.slice(0, kernel.scalarNames.length).find(Boolean);
  const counters = new Map(own ? [[0, own]] : []);
  for (const [, nodes] of formulasOf(kernel)) {
    for (const node of nodes) {
      if (node.op !== 'xor') continue;
      const [cast, key] = node.args.map((arg) => nodes[arg]);
      const counter = 'args' in cast ? nodes[cast.args[0]] : cast;
      if (key.op === 'scalar' && counts[key.index] && counter.op === 'position') {
        counters.set(counter.index, counts[key.index]);
      }
    }
  }
  return counters;
}

/** One example's part of some storage, or all their parts. */
function partsOf(storage: Storage, length: number, count = 1, stride = 0, offset = 0): Value {
  return viewOf(storage, { shape: [count, length], strides: [stride, 1], offset });
}

/** A copy for each example to write into. The running scope holds it. */
function repeated(storage: Storage, count: number): Storage {
  return copy(partsOf(storage, storage.length, count)).value.storage;
}

/**
 * For a backend that takes a kernel but declines it with the examples, as when they exceed a limit. Each then gets a launch of the
 * kernel that it took.
 */
function launchEach({ kernel, count, inputs, outputs, scalars }: BoundStep, wide: Step): void {
  const gathered: Tensor[] = [];
  for (let example = 0; example < count; example++) {
    const previous = gathered.splice(0);
    const next = scope(() => {
      const own = inputs.map(({ storage, stride }) =>
        stride > 0 ? copy(partsOf(storage, stride, 1, 0, example * stride)).value.storage : storage,
      );
      const { positions } = withLoops(narrowLoop(wide.kernel, 0, example, 1), [], ({ strides }) => ({
        strides: strides.slice(1),
      }));
      const results = outputs.map(Storage.like);
      launch({ kernel: positions ? { ...kernel, positions } : kernel, inputs: own, outputs: results, scalars });
      const handles = results.map((result) => new Tensor(partsOf(result, result.length)));
      return handles.map(({ value, size }, index) => {
        const whole = example === count - 1 ? wide.outputs[index] : Storage.like(wide.outputs[index]);
        launchMapInto(load(value), partsOf(whole, size, 1, 0, example * size), previous[index]?.value.storage);
        return example === count - 1 ? [] : new Tensor(scalarIn(whole));
      });
    });
    for (const tensor of previous) tensor.dispose();
    gathered.push(...next.flat());
  }
}
