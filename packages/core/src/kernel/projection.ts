import type { Bound, BoundOperand } from './derived.js';
import type { Expression } from './expression.js';
import type { FusedNest, GatherMatmulKernel, QuantizedMatmulKernel } from './fused-kernels.js';
import type { IndexedAxis, Kernel, LoopNest, MatmulKernel } from './kernel.js';

// With few rows, as in decoding, a product takes about as long as a dispatch. These kinds let one dispatch do more. Only `compile`
// forms them, and only where the backend takes them, so they need no decomposition.

/**
 * Loops `[...results, k]`: `y = epilogue(Σ over k of x · weight)`, summed in float32. The results' loops are those of the op that
 * reads the product, so that the epilogue can tell, say, the heads apart. A packed weight has the operands of a `quantizedMatmul` in
 * place of `weight`, and its four last loops in place of k. With `picks?`, a loop over matrices comes before k, as in a `gatherMatmul`.
 *
 * The epilogue may have a second accumulator. That is the sum over the operands `secondWeight`, `secondCodes` and so on. If the
 * kernel is `mirrored`, it is instead the sum at the other step of the last of the results' loops, which has two.
 */
export interface ProjectionKernel extends FusedNest {
  readonly kind: 'projection';
  /** 1, or 4 for a packed weight. */
  readonly summedLoops: number;
  /** What is first done to `x` along the sum, with `normWeight?`, `normBias?` and `eps`. */
  readonly norm: 'none' | 'rmsNorm' | 'layerNorm';
  readonly mirrored: boolean;
  /** With `indices?`, the results are written as a `scatter` replaces elements. */
  readonly indexed?: IndexedAxis;
  readonly epilogue: Expression;
}

/** One of the kernels of a bundle, with the places of its buffers among the bundle's. */
export interface BundleMember {
  readonly kernel: Kernel;
  readonly inputs: readonly number[];
  readonly outputs: readonly number[];
  /** Where its scalars start among the launch's. */
  readonly firstScalar: number;
}

/** Kernels that do not depend on each other, in one launch. It has no loops, and each buffer is among its operands once. */
export interface BundleKernel extends LoopNest {
  readonly kind: 'bundle';
  readonly members: readonly BundleMember[];
}

/** The kinds that have a projection's work. */
export type ProductKernel = MatmulKernel | QuantizedMatmulKernel | GatherMatmulKernel;

/** How many of a projection's loops run over its results. */
export function resultLoopsOf({ shape, summedLoops, inputs }: ProjectionKernel): number {
  return shape.length - summedLoops - Number(inputs.some(({ name }) => name === 'picks'));
}

/** The name of an operand of a projection's second weight, by that of the first's. */
export function secondName(name: string): string {
  return `second${name[0].toUpperCase()}${name.slice(1)}`;
}

/** The names of all operands that a weight may have. */
export const WEIGHT_OPERANDS = ['weight', 'codes', 'ranges', 'scales', 'highCodes', 'multipliers'] as const;

const OPERAND_NAMES: Readonly<Record<string, string>> = { left: 'x', right: 'weight' };

/** The same work as a projection. The product must sum in float32. */
export function productAsProjection(product: Bound<ProductKernel>): Bound<ProjectionKernel>;
export function productAsProjection(product: ProductKernel): ProjectionKernel;
export function productAsProjection(product: ProductKernel): ProjectionKernel {
  const { shape, inputs, outputs, positions, epilogue } = product;
  return {
    kind: 'projection',
    summedLoops: product.kind === 'gatherMatmul' ? product.summedLoops : product.kind === 'matmul' ? 1 : 4,
    norm: 'none',
    mirrored: false,
    scalarNames: [],
    shape,
    inputs: inputs.map((input) => {
      const name = OPERAND_NAMES[input.name ?? ''];
      return name ? { ...input, name } : input;
    }),
    outputs,
    positions,
    epilogue,
  };
}

/** The places of the outputs whose buffers hold values that must survive. */
export function outputsInPlace(kernel: Kernel): number[] {
  if (kernel.kind === 'bundle')
    return kernel.members.flatMap((member) => (member.kernel.inPlace ? member.outputs : []));
  return kernel.inPlace ? kernel.outputs.map((_, place) => place) : [];
}

/** A member's kernel, with operands that know their buffers in the launch of its bundle. */
export function bindMember(member: BundleMember): Bound<Kernel> {
  const bind = (list: 'inputs' | 'outputs'): BoundOperand[] =>
    member.kernel[list].map((operand, place) => ({ ...operand, slot: { list, index: member[list][place] } }));
  return { ...member.kernel, inputs: bind('inputs'), outputs: bind('outputs') };
}
