import { type Addressing, denseLayout, isContiguous } from '../data/layout.js';
import { type Shape, sizeOf } from '../data/shape.js';
import { Lowering } from '../formula/lowering.js';
import { accumulator, constant, load, parameter, position, Term } from '../formula/term.js';
import type { Expression } from '../kernel/expression.js';
import type { LoopNest, MapKernel } from '../kernel/kernel.js';
import { simplify, withLoops } from '../kernel/loops.js';
import { readsOf, type Step } from '../tensor/step.js';
import { type Storage, type Value, viewOf } from '../tensor/storage.js';

/** Bounds the size of a shader, and keeps fusing a long chain linear in time. */
const MAX_FUSED_NODES = 160;
/** A formula up to this size is cheaper to repeat for each use of an element than to store. */
const CHEAP_NODES = 4;

/** The steps that `results` depend on. */
export function removeDeadSteps(steps: readonly Step[], results: ReadonlySet<Storage>): Step[] {
  const needed = new Set(results);
  const live: Step[] = [];
  for (const step of steps.toReversed()) {
    if (!step.outputs.some((output) => needed.has(output))) continue;
    for (const storage of readsOf(step)) needed.add(storage);
    live.push(step);
  }
  return live.reverse();
}

/** Moves each element-wise step whose result only one map or reduction reads into that reader's expression. */
export function fuseSteps(steps: readonly Step[], results: ReadonlySet<Storage>): Step[] {
  const readers = new Map<Storage, number>();
  for (const step of steps) {
    for (const storage of new Set(readsOf(step))) readers.set(storage, (readers.get(storage) ?? 0) + 1);
  }
  const inlinable = new Map<Storage, Step>();
  const fused = steps.map((original) => {
    let step = original;
    for (const storage of new Set(original.inputs)) {
      const producer = storage === step.base ? undefined : inlinable.get(storage);
      step = (producer && inline(producer, step)) ?? step;
      inlinable.delete(storage);
    }
    // Moved past this write, a step that reads the old values would force a copy of them.
    for (const [storage, { inputs }] of step.base ? inlinable : []) {
      if (inputs.some((input) => input === step.base)) inlinable.delete(storage);
    }
    const [output] = step.outputs;
    if (fillsWholeOutput(step) && readers.get(output) === 1 && !results.has(output)) inlinable.set(output, step);
    return step;
  });
  return removeDeadSteps(fused, results);
}

function fillsWholeOutput({ kernel, outputs }: Step): boolean {
  const { kind, shape } = kernel;
  return kind === 'map' && sizeOf(shape) === outputs[0].length && isContiguous({ shape, ...kernel.outputs[0] });
}

/** `consumer`, computing the elements of `producer` instead of loading them, if that is possible and pays. */
function inline(producer: Step, consumer: Step): Step | undefined {
  const { kernel } = consumer;
  if (kernel.kind !== 'map' && kernel.kind !== 'reduce') return undefined;
  const source = simplify(producer.kernel as MapKernel);
  if (source.body.length > CHEAP_NODES && sizeOf(kernel.shape) > sizeOf(source.shape)) return undefined;

  const loadOnce = loader(kernel.shape);
  const inputs: Term[] = [];
  for (const [index, storage] of consumer.inputs.entries()) {
    if (storage !== producer.outputs[0]) {
      inputs.push(loadOnce(storage, kernel.inputs[index]));
      continue;
    }
    const seen = seenThrough(source, kernel.shape, kernel.inputs[index]);
    if (!seen) return undefined;
    const loads = producer.inputs.map((each, place) => loadOnce(each, seen.inputs[place]));
    inputs.push(raise(seen.body, seen, loads, producer));
  }

  const lowering = new Lowering();
  const relower = (expression: Expression) =>
    lowering.expression(raise(expression, kernel, inputs, consumer), (layout) => layout);
  const expressions =
    kernel.kind === 'map'
      ? { body: relower(kernel.body) }
      : { prologue: relower(kernel.prologue), epilogue: relower(kernel.epilogue) };
  const { maxKernelInputs } = consumer.outputs[0].device.info.limits;
  if (lowering.storages.length > maxKernelInputs || Object.values(expressions).flat().length > MAX_FUSED_NODES) {
    return undefined;
  }
  return {
    ...consumer,
    kernel: { ...kernel, ...expressions, inputs: lowering.operands, positions: lowering.positions },
    inputs: lowering.storages,
    scalars: lowering.scalars,
  };
}

/** Loads that are alike share a value, and so a binding. */
function loader(shape: Shape): (storage: Storage, addressing: Addressing) => Term {
  const values: Value[] = [];
  return (storage, { strides, offset }) => {
    const isAlike = (value: Value) =>
      value.storage === storage && value.offset === offset && value.strides.every((stride, i) => stride === strides[i]);
    if (!values.some(isAlike)) values.push(viewOf(storage, { shape, strides, offset }));
    return load(values.find(isAlike) as Value);
  };
}

/** The term that an expression was lowered from. */
function raise(expression: Expression, { shape, positions = [] }: LoopNest, inputs: Term[], { scalars }: Step): Term {
  const terms: Term[] = [];
  for (const node of expression) {
    if (node.op === 'input') terms.push(inputs[node.index]);
    else if (node.op === 'position') terms.push(position({ shape, ...positions[node.index] }));
    else if (node.op === 'scalar') terms.push(parameter(scalars[node.index], node.type));
    else if (node.op === 'constant') terms.push(constant(Number(node.value), node.type));
    else if (node.op === 'accumulator') terms.push(accumulator(node.type));
    else {
      const args = node.args.map((arg) => terms[arg]);
      terms.push(new Term({ op: node.op }, node.type, args));
    }
  }
  return terms[terms.length - 1];
}

/**
 * The producer over the loops of a consumer that reads its dense output through `read`. Strides can say that only if no
 * step of the consumer's loops carries from one of the producer's loops into the next.
 */
function seenThrough(producer: MapKernel, shape: Shape, read: Addressing): MapKernel | undefined {
  const { strides: placeValues } = denseLayout(producer.shape);
  const digitsOf = (address: number) =>
    placeValues.map(
      (placeValue, axis) => Math.trunc(address / placeValue) % (axis > 0 ? producer.shape[axis] : Infinity),
    );
  const start = digitsOf(read.offset);
  const moves = read.strides.map((stride, axis) => digitsOf(shape[axis] > 1 ? stride : 0));

  const staysInside = producer.shape.every((length, inner) => {
    const reaches = moves.map((move, axis) => move[inner] * (shape[axis] - 1));
    const lowest = reaches.reduce((total, reach) => total + Math.min(0, reach), start[inner]);
    const highest = reaches.reduce((total, reach) => total + Math.max(0, reach), start[inner]);
    return lowest >= 0 && highest < length;
  });
  if (!staysInside) return undefined;

  return withLoops(producer, shape, ({ strides, offset }) => {
    const distance = (digits: number[]) => digits.reduce((total, digit, axis) => total + digit * strides[axis], 0);
    return { strides: moves.map(distance), offset: offset + distance(start) };
  });
}
