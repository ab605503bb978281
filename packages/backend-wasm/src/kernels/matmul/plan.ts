import {
  type Bound,
  byName,
  type GatherMatmulKernel,
  type MatmulKernel,
  productAsReduction,
  type QuantizedMatmulGradientKernel,
  type QuantizedMatmulKernel,
  range,
} from '@tensorloom/core/backend';
import { LANES } from '../../assembler/vector.js';
import { withOrder } from '../../plan/nest.js';
import type { Plan } from '../../plan/plan.js';
import { planReduce } from '../reduce-plan.js';
import { RIGHT_WIDTH } from './panels.js';
import type { Product } from './product.js';
import { withCodes } from './quantized.js';
import { planQuantizedDots, suitsQuantizedDots } from './quantized-vector.js';
import { RUN } from './streams.js';
import { planTiled } from './tiled.js';
import { planDots, planWeightedRows } from './vector.js';

/** A longer dot product is left to the reduction, whose sums are wider and whose parts go to several threads. */
const LONGEST_DOT = 2 ** 14;

export function planMatmul(plan: Plan, kernel: Bound<MatmulKernel>): void {
  const product = upright(kernel);
  const [m, n, k] = product.nest.shape.slice(-3);
  const [acrossN, alongK] = product.nest.inputs[product.structure.right].strides.slice(-2);
  if (kernel.type !== 'float32' || n < LANES) planReduce(plan, productAsReduction(kernel));
  else if (m > 1) planTiled(plan, product);
  else if (alongK === 1 && k >= RUN && k <= LONGEST_DOT) planDots(plan, product);
  else if (acrossN === 1 && n >= RUN) planWeightedRows(plan, product);
  else planReduce(plan, productAsReduction(kernel));
}

export function planQuantizedMatmul(plan: Plan, kernel: Bound<QuantizedMatmulKernel>): void {
  const product = withCodes(kernel);
  (suitsQuantizedDots(product) ? planQuantizedDots : planTiled)(plan, product);
}

export function planQuantizedGradient(plan: Plan, kernel: Bound<QuantizedMatmulGradientKernel>): void {
  const { nest, structure } = withCodes({ ...kernel, epilogue: [{ op: 'accumulator', type: kernel.type }] });
  planTiled(plan, { nest: withOrder(nest, [0, 2, 1]), structure: { ...structure, sumsRows: true } });
}

/** The dots load whole vectors of codes. */
export function suitsGatherMatmul({ inputs }: GatherMatmulKernel): boolean {
  const { codes } = byName(inputs);
  return !codes || codes.strides.at(-3) === 1;
}

/** Each row has a matrix of its own, so each is a vector times a matrix. */
export function planGatherMatmul(plan: Plan, kernel: Bound<GatherMatmulKernel>): void {
  const { shape, inputs, epilogue } = kernel;
  const [tokens, slots, n, matrices, ...summed] = range(shape.length);
  const nest = withOrder({ ...kernel, shape: shape.with(matrices, 1) }, [matrices, tokens, slots, n, ...summed]);
  const { weight } = byName(inputs);
  const { structure, ...product } = weight
    ? { nest, structure: { left: 0, right: inputs.indexOf(weight), epilogue } }
    : withCodes(nest);
  (weight ? planDots : planQuantizedDots)(plan, { ...product, structure: { ...structure, matrices: shape[matrices] } });
}

/** Lanes run along n, so a product that is narrow there is done as its transpose. */
function upright(kernel: Bound<MatmulKernel>): Product {
  const { shape, epilogue } = kernel;
  const [m, n, k] = range(shape.length).slice(-3);
  if (shape[n] >= Math.min(shape[m], RIGHT_WIDTH)) return { nest: kernel, structure: { left: 0, right: 1, epilogue } };
  return { nest: withOrder(kernel, [...range(m), n, m, k]), structure: { left: 1, right: 0, epilogue } };
}
