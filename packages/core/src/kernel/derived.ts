import type { Expression } from './expression.js';
import type { FormulaName, LoopNest, MatmulKernel, Operand, ReduceKernel, SideOutput } from './kernel.js';

// What any fast backend works out from a kernel.

/** One of the buffers of a launch. */
export interface BufferSlot {
  readonly list: 'inputs' | 'outputs' | 'scratch';
  readonly index: number;
}

/** The buffer of a launch that is in a slot. */
export function bufferAt<Buffer>(
  { list, index }: BufferSlot,
  launch: Readonly<Record<BufferSlot['list'], readonly Buffer[]>>,
): Buffer {
  // A branch is several times as fast as a property that is looked up by name.
  return (list === 'inputs' ? launch.inputs : list === 'outputs' ? launch.outputs : launch.scratch)[index];
}

/** An operand that knows its buffer, so that a kernel can be cut up and rearranged. */
export interface BoundOperand extends Operand {
  readonly slot: BufferSlot;
}

/** A kernel with bound operands. */
export type Bound<Nest extends LoopNest> = Nest extends unknown
  ? Omit<Nest, 'inputs' | 'outputs'> & Readonly<Record<'inputs' | 'outputs', readonly BoundOperand[]>>
  : never;

/** Gives each operand of a kernel its place among the buffers of a launch. */
export function bindOperands<Nest extends LoopNest>(kernel: Nest): Bound<Nest> {
  const bind = (list: 'inputs' | 'outputs') =>
    kernel[list].map((operand, index) => ({ ...operand, slot: { list, index } }));
  return { ...kernel, inputs: bind('inputs'), outputs: bind('outputs') } as unknown as Bound<Nest>;
}

/** Inputs or outputs by their names. One that is absent is `undefined`. */
export function byName<Item extends { readonly name?: string }>(operands: readonly Item[]): Record<string, Item> {
  return Object.fromEntries(operands.flatMap((operand) => (operand.name ? [[operand.name, operand]] : [])));
}

/** A matrix product is also a sum over a formula, and that is the better kernel when it has few results. */
export function productAsReduction({ type, ...nest }: Bound<MatmulKernel>): Bound<ReduceKernel> {
  const prologue: Expression = [
    { op: 'input', type, index: 0 },
    { op: 'input', type, index: 1 },
    { op: 'mul', type, args: [0, 1] },
  ];
  return { ...nest, kind: 'reduce', reduction: 'sum', reducedAxes: 1, prologue };
}

/** The nodes of one of a kernel's formulas that are stored besides its result, each with its place among the outputs. */
export function sideOutputsOf({ sideOutputs = [] }: Pick<LoopNest, 'sideOutputs'>, name: FormulaName): SideOutput[] {
  return sideOutputs.filter(({ formula }) => formula === name);
}
