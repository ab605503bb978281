import type { Addressing } from '../../../data/layout.js';
import type { Shape } from '../../../data/shape.js';
import { load, type Term } from '../../../kernel/formula/term.js';
import { operandOf } from '../../../kernel/kernel.js';
import { defineKind } from '../../../kernel/kinds.js';
import { mergeLoops, withLoops } from '../../../kernel/loops.js';
import { type ProjectionKernel, productAsProjection } from '../../../kernel/projection.js';
import type { Scalar, Step } from '../../../tensor/step.js';
import { type Value, viewOf } from '../../../tensor/storage.js';
import { seenThrough } from './readdress.js';
import { MAX_FUSED_NODES, nodeCountOf } from './rules.js';
import { Loads, raise, withFormulas } from './step-formulas.js';

// What the passes that grow a product into a projection share.

export interface Projection extends Step {
  readonly kernel: ProjectionKernel;
}

// biome-ignore format: a list of words
const INPUTS = [
  'x', 'normWeight?', 'normBias?', 'weight?', 'codes?', 'ranges?', 'secondWeight?', 'secondCodes?', 'secondRanges?', 'indices?',
];

const PROJECTION = /* @__PURE__ */ defineKind<ProjectionKernel>({
  name: 'projection',
  loops: ['k'],
  inputs: INPUTS,
  outputs: ['y'],
  scalars: ['eps?'],
  options: ['norm', 'mirrored'],
  formulas: ['epilogue'],
  excludes: ['prologue'],
  merge: (kernel) => mergeLoops(kernel, 0, resultShapeOf(kernel).length - Number(kernel.mirrored)),
  print({ inputs, norm, mirrored }, args) {
    const named = (pattern: RegExp) => args.filter((_, index) => pattern.test(inputs[index]?.name ?? 'eps'));
    const x = norm === 'none' ? args[0] : `${norm}(${named(/^(x|norm|eps)/).join(', ')})`;
    const times = (parts: string[]) => `${x} @ ${parts.length > 1 ? `dequantize(${parts.join(', ')})` : parts}`;
    const [second, indices] = [named(/^second/), named(/^indices/)];
    return [
      times(named(/^(weight|codes|ranges)/)),
      ...(mirrored || second.length > 0 ? [`acc2 = ${mirrored ? 'mirror(acc)' : times(second)}`] : []),
      ...indices.map((index) => `written at ${index}`),
    ].join('; ');
  },
});

/** The step as a projection, if it is a product that its device runs in that form. */
export function asProjection(step: Step): Projection | undefined {
  const { kernel, outputs } = step;
  if (kernel.kind === PROJECTION.name) return { ...step, kernel };
  if ((kernel.kind !== 'matmul' && kernel.kind !== 'quantizedMatmul') || kernel.type !== 'float32') return undefined;
  const projection = productAsProjection(kernel);
  return outputs[0].device.supports(projection) ? { ...step, kernel: projection } : undefined;
}

export function resultShapeOf({ shape, summedLoops }: ProjectionKernel): Shape {
  return shape.slice(0, -summedLoops);
}

/** Its named inputs, over its loops. */
export function operandsOf({ kernel, inputs }: Step): Record<string, Value> {
  return Object.fromEntries(
    kernel.inputs.flatMap(({ name, strides, offset }, index) =>
      name ? [[name, viewOf(inputs[index], { shape: kernel.shape, strides, offset })]] : [],
    ),
  );
}

/** Its epilogue as a term, with `sum` in place of the accumulator if that is given. */
export function epilogueOf(step: Projection, loads = new Loads(step.kernel.shape), sum?: Term): Term {
  return raise(step, 'epilogue', (index) => load(loads.ofInput(step, index)), sum).result;
}

/** The projection over the loops of a reader of its results, if strides can say that. */
export function overLoopsOf(step: Projection, shape: Shape, read: Addressing): Projection | undefined {
  const kernel = step.kernel.mirrored ? undefined : seenThrough(step.kernel, shape, read, step.kernel.summedLoops);
  return kernel && { ...step, kernel };
}

/** A step over the loops of a projection's results, with the loops of its sum added. */
export function withSumOf(step: Step, { shape, summedLoops }: ProjectionKernel): Step {
  const summed = shape.slice(-summedLoops);
  const kernel = withLoops(step.kernel, [...step.kernel.shape, ...summed], ({ strides }) => ({
    strides: [...strides, ...summed.map(() => 0)],
  }));
  return { ...step, kernel };
}

export interface Changes {
  readonly settings?: Partial<Pick<ProjectionKernel, 'norm' | 'mirrored' | 'indexed'>>;
  readonly operands?: Readonly<Record<string, Value | undefined>>;
  readonly eps?: Scalar;
  readonly epilogue?: Term;
  /** The step whose output it is to write, which has the same loops. */
  readonly writer?: Step;
}

/** The projection with changes, if its device still runs it. */
export function changed(step: Projection, changes: Changes): Projection | undefined {
  const { epilogue = epilogueOf(step), writer = step } = changes;
  const { eps = step.kernel.norm === 'none' ? undefined : step.scalars[0] } = changes;
  const values = { ...operandsOf(step), ...changes.operands };
  const named = INPUTS.map((name) => name.replace('?', '')).flatMap((name) => {
    const value = values[name];
    return value ? [{ storage: value.storage, operand: operandOf(value.storage, value, name) }] : [];
  });
  const kernel: ProjectionKernel = {
    ...step.kernel,
    ...changes.settings,
    inputs: named.map(({ operand }) => operand),
    outputs: writer.kernel.outputs,
    inPlace: writer.base !== undefined,
    scalarNames: eps === undefined ? [] : ['eps'],
  };
  const bare = { ...writer, kernel, inputs: named.map(({ storage }) => storage), scalars: [eps ?? 0] };
  const result = withFormulas(bare, { epilogue: { result: epilogue } }) as Projection;
  return nodeCountOf(result) <= MAX_FUSED_NODES && result.outputs[0].device.supports(result.kernel)
    ? result
    : undefined;
}
