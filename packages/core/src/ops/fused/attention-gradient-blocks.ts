import { scalarTypeOf } from '../../data/dtype.js';
import { load, type Term } from '../../kernel/formula/term.js';
import { scope } from '../../tensor/scope.js';
import type { Tensor } from '../../tensor/tensor.js';
import { evaluate, evaluateReduction } from '../evaluate.js';
import { concat } from '../join.js';
import { multiply } from '../matmul.js';
import { narrow, transpose } from '../view.js';
import { nonFiniteSumsByReach, reversedOrder } from './attention-order.js';
import type { AttentionProblem } from './attention-problem.js';
import { finitePart, reversed, type Sight, weightedSums } from './attention-products.js';
import { type Block, blocksOf, droppedIn, orderOf, rowsOf, scoresOf } from './attention-scores.js';

const OP = 'attention';

export type AttentionInput = 'q' | 'k' | 'v' | 'mask';
export type Gradients = Partial<Record<AttentionInput, Tensor>>;

/** What the backward pass starts from. */
export interface Backward {
  readonly problem: AttentionProblem;
  readonly cotangent: Tensor;
  /** `[...heads, queries, 4]`: each query's max, the inverse of its sum, and its output times its cotangent. */
  readonly summaries: Tensor;
}

/** What is worked out once for all blocks, if its gradient is wanted. */
interface Shared {
  /** Without its NaNs and infinities. */
  readonly q?: Tensor;
  /** A block's gradient of v, from the transposed weights. */
  readonly sumCotangents?: (weights: Tensor, block: Block, sight: Sight) => Tensor;
}

/**
 * Attention's gradients in primitives, one block of keys at a time. Each is for every head, but the mask's is summed over the
 * axes that the mask lacks.
 */
export function gradientsByBlocks(backward: Backward, wanted: readonly AttentionInput[]): Gradients {
  const { problem } = backward;
  const shared = {
    q: wanted.includes('k') ? finitePart(problem.q) : undefined,
    sumCotangents: wanted.includes('v') ? cotangentSummer(backward) : undefined,
  };
  const isSummed = (name: AttentionInput) => name === 'q' || (name === 'mask' && problem.mask?.shape.at(-1) === 1);
  const pieces = new Map(wanted.map((name) => [name, [] as Tensor[]]));
  for (const block of blocksOf(problem)) {
    const parts = scope(() => partsOf(backward, shared, block, wanted));
    for (const [name, list] of pieces) {
      const part = parts[name] as Tensor;
      const earlier = isSummed(name) ? list.pop() : undefined;
      list.push(earlier ? evaluate(OP, load(earlier.value).add(load(part.value)), part.dtype) : part);
      if (earlier) for (const summand of [earlier, part]) summand.dispose();
    }
  }
  shared.q?.dispose();
  return Object.fromEntries([...pieces].map(([name, list]) => [name, concat(list, name === 'mask' ? -1 : -2)]));
}

function cotangentSummer({ problem, cotangent }: Backward): Shared['sumCotangents'] {
  const type = scalarTypeOf(problem.dtype);
  const order = orderOf(problem);
  if (!order) return (weights, _, sight) => weightedSums(weights, cotangent, reversed(sight), type);
  const { reach, rank } = reversedOrder(order);
  const [finite, restWithin] = [finitePart(cotangent), nonFiniteSumsByReach(cotangent, rank, type)];
  return (weights, block) => multiply(OP, weights, finite, type, (sum) => sum.add(restWithin(rowsOf(reach, block))));
}

function partsOf(
  { problem, cotangent, summaries }: Backward,
  { q, sumCotangents }: Shared,
  block: Block,
  wanted: readonly AttentionInput[],
): Gradients {
  const type = scalarTypeOf(problem.dtype);
  const [max, inverse, agreement] = [0, 1, 2].map((i) => load(narrow(summaries, summaries.ndim - 1, i, 1).value));
  const { scores, slope, sight } = scoresOf(problem, block);
  const score = load(scores.value);
  const ifVisible = (term: Term) => term.unless(score.equal(-Infinity), 0);
  const weight = score.sub(max).exp().mul(inverse);

  const parts: Gradients = {};
  if (sumCotangents) {
    const weights = ifVisible(droppedIn(problem, block, weight));
    parts.v = scope(() => sumCotangents(transpose(evaluate(OP, weights, type)), block, sight));
  }
  if (wanted.every((name) => name === 'v')) return parts;

  const byWeight = multiply(OP, cotangent, transpose(rowsOf(problem.v, block)), type);
  const byScore = weight.mul(droppedIn(problem, block, load(byWeight.value)).sub(agreement));
  if (wanted.includes('mask')) {
    const axes = problem.mask?.shape.flatMap((length, axis) => (length === 1 ? [axis] : [])) ?? [];
    parts.mask = evaluateReduction(OP, 'sum', ifVisible(byScore), { axes, dtype: type });
  }
  const byProduct = evaluate(OP, ifVisible(byScore.mul(slope)), type);
  for (const spent of [scores, byWeight]) spent.dispose();
  // A query or key that is not finite must not spread to those hidden from it. Where it is seen, it is in the weights already.
  if (q) parts.k = multiply(OP, transpose(byProduct), q, type);
  if (wanted.includes('q')) parts.q = multiply(OP, byProduct, finitePart(rowsOf(problem.k, block)), type);
  return parts;
}
