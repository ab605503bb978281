import type { Bound, BoundOperand } from './derived.js';
import type { Expression } from './expression.js';
import type { FusedNest, QuantizedMatmulKernel } from './fused-kernels.js';
import type { IndexedAxis, Kernel, LoopNest, MatmulKernel } from './kernel.js';

// With few rows, as in decoding, a product takes about as long as a dispatch. These kinds let one dispatch do more. Only `compile`
// forms them, and only where the backend takes them, so they need no decomposition.

/**
 * Loops `[...results, k]`: `y = epilogue(Σ over k of x · weight)`, summed in float32. The results' loops are those of the op that
 * reads the product, so that the epilogue can tell, say, the heads apart. A packed weight has `codes` and `ranges` in place of
 * `weight`, and the four last loops of a `quantizedMatmul` in place of k.
 *
 * The epilogue may have a second accumulator. That is the sum over `secondWeight`, or `secondCodes` and `secondRanges`. If the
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

const OPERAND_NAMES: Readonly<Record<string, string>> = { left: 'x', right: 'weight' };

/** The same work as a projection. The product must sum in float32. */
export function productAsProjection(product: Bound<MatmulKernel | QuantizedMatmulKernel>): Bound<ProjectionKernel>;
export function productAsProjection(product: MatmulKernel | QuantizedMatmulKernel): ProjectionKernel;
export function productAsProjection(product: MatmulKernel | QuantizedMatmulKernel): ProjectionKernel {
  const { shape, inputs, outputs, positions, epilogue } = product;
  return {
    kind: 'projection',
    summedLoops: product.kind === 'matmul' ? 1 : 4,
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
