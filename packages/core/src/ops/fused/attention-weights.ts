import { scalarTypeOf } from '../../data/dtype.js';
import { load } from '../../kernel/formula/term.js';
import type { Tensor } from '../../tensor/tensor.js';
import { evaluate, evaluateReduction } from '../evaluate.js';
import { stopGradient } from '../view.js';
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
  const max = load(evaluateReduction(OP, 'max', load(stopGradient(scores).value), overKeys).value);
  const exponential = load(evaluate(OP, load(scores.value).sub(shiftFor(max)).exp(), type).value);
  const sum = load(evaluateReduction(OP, 'sum', exponential, overKeys).value);
  const weight = exponential.div(sum.unless(sum.equal(0), 1));
  return evaluate(OP, ifSeen(droppedIn(problem, block, weight), sight), type);
}
