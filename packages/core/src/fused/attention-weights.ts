import { scalarTypeOf } from '../data/dtype.js';
import { load } from '../formula/term.js';
import { evaluate, evaluateReduction } from '../ops/evaluate.js';
import { stopGradient } from '../ops/view.js';
import type { Tensor } from '../tensor/tensor.js';
import type { AttentionProblem } from './attention-problem.js';
import { ifSeen } from './attention-products.js';
import { droppedIn, scoresOf, shiftFor } from './attention-scores.js';

const OP = 'attention';

/** The weights of all keys at once, after dropout: `[...heads, queries, keys]`. */
export function weightsOf(problem: AttentionProblem): Tensor {
  const type = scalarTypeOf(problem.dtype);
  const block = { start: 0, count: problem.keys };
  const { scores, sight } = scoresOf(problem, block);
  if (scores.size === 0) return scores;
  const overKeys = { axes: [scores.ndim - 1], dtype: type };
  const peak = load(evaluateReduction(OP, 'max', load(stopGradient(scores).value), overKeys).value);
  const share = load(evaluate(OP, load(scores.value).sub(shiftFor(peak)).exp(), type).value);
  const total = load(evaluateReduction(OP, 'sum', share, overKeys).value);
  const weight = share.div(total.unless(total.equal(0), 1));
  return evaluate(OP, ifSeen(droppedIn(problem, block, weight), sight), type);
}
