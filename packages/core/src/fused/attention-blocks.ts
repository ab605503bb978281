import { type ScalarType, scalarTypeOf } from '../data/dtype.js';
import { constant, indexAlong, load, parameter, type Term } from '../formula/term.js';
import { evaluate, evaluateReduction } from '../ops/evaluate.js';
import { multiply } from '../ops/matmul.js';
import { narrow, stopGradient, transpose } from '../ops/view.js';
import { scope } from '../tensor/scope.js';
import type { Tensor } from '../tensor/tensor.js';
import { afterDropout, rowNumbers } from './attention-dropout.js';
import type { AttentionProblem } from './attention-problem.js';

const OP = 'attention';

/** What the online softmax knows about each query after some blocks of keys. */
interface Running {
  /** The largest score so far. */
  readonly peak: Tensor;
  /** The sum of exp(score - peak). */
  readonly total: Tensor;
  /** The values, weighted by the same and summed. */
  readonly weighted: Tensor;
}

interface Block {
  readonly start: number;
  readonly count: number;
}

/** Attention in primitives, one block of keys at a time, so that memory is linear in the sequence. */
export function attendByBlocks(problem: AttentionProblem): Tensor {
  const { heads, queries, keys, valueDim, blockSize, dtype } = problem;
  const filled = (value: number, columns: number) => {
    const type = scalarTypeOf(dtype);
    return evaluate(OP, constant(value, type), type, { device: problem.q.device, shape: [...heads, queries, columns] });
  };
  let running: Running = { peak: filled(-Infinity, 1), total: filled(0, 1), weighted: filled(0, valueDim) };
  for (let start = 0; start < keys; start += blockSize) {
    const previous = running;
    running = scope(() => absorb(problem, { start, count: Math.min(blockSize, keys - start) }, previous));
    for (const tensor of Object.values(previous)) tensor.dispose();
  }
  const total = load(running.total.value);
  const seesNothing = total.equal(0);
  return evaluate(OP, load(running.weighted.value).div(total.unless(seesNothing, 1)).unless(seesNothing, 0), dtype);
}

function absorb(problem: AttentionProblem, block: Block, before: Running): Running {
  const type = scalarTypeOf(problem.dtype);
  const scores = scoresOf(problem, block, type);
  const overKeys = { axes: [scores.ndim - 1], dtype: type };
  const oldPeak = load(before.peak.value);
  const peak = evaluateReduction(OP, 'max', load(stopGradient(scores).value), {
    ...overKeys,
    epilogue: (blockPeak) => blockPeak.apply('maximum', oldPeak),
  });
  // Until a query has seen a key its peak is -∞, and subtracting that would give NaN.
  const shift = load(peak.value).unless(load(peak.value).equal(-Infinity), 0);
  const carried = (sum: Tensor) => (added: Term) => added.add(load(sum.value).mul(oldPeak.sub(shift).exp()));

  const weights = evaluate(OP, load(scores.value).sub(shift).exp(), type);
  const values = rowsOf(problem, problem.v, block);
  return {
    peak,
    total: evaluateReduction(OP, 'sum', load(weights.value), { ...overKeys, epilogue: carried(before.total) }),
    weighted: multiply(OP, dropSome(problem, block, weights), values, type, carried(before.weighted)),
  };
}

/** The block's scores, -∞ where a key is hidden. */
function scoresOf(problem: AttentionProblem, block: Block, type: ScalarType): Tensor {
  const { q, k, mask, heads, queries, scale, softcap } = problem;
  const products = multiply(OP, q, transpose(rowsOf(problem, k, block)), type);
  let score = load(products.value).mul(parameter(scale, type));
  if (softcap > 0) score = score.div(parameter(softcap, type)).apply('tanh').mul(parameter(softcap, type));

  const conditions = positionRules(problem, block);
  if (mask) {
    const isPerKey = mask.shape.at(-1) !== 1;
    const element = load((isPerKey ? narrow(mask, mask.ndim - 1, block.start, block.count) : mask).value);
    if (mask.dtype === 'bool') conditions.push(element);
    else score = score.add(element.cast(type));
  }
  for (const isVisible of conditions) score = score.when(isVisible, -Infinity);
  return evaluate(OP, score, type, { shape: [...heads, queries, block.count] });
}

/** What lengths, causality and the window each demand of a key. */
function positionRules(problem: AttentionProblem, { start, count }: Block): Term[] {
  const { queries, causal, window, keyLengths } = problem;
  const key = indexAlong(count).add(int(start));
  const rules = keyLengths ? [key.less(keyCount(problem))] : [];
  if (causal === 'none') return rules;
  const query = indexAlong(queries, 1);
  const ownKey = causal === 'topLeft' ? query : query.add(keyCount(problem)).sub(int(queries));
  rules.push(key.lessEqual(ownKey));
  if (window > 0) rules.push(key.greater(ownKey.sub(int(window))));
  return rules;
}

function keyCount({ keys, keyLengths }: AttentionProblem): Term {
  return keyLengths ? load(keyLengths.value).apply('maximum', 0).apply('minimum', int(keys)) : int(keys);
}

/** The block's keys or values. Those past the length are zeroed, since a zero weight would not cancel a NaN. */
function rowsOf(problem: AttentionProblem, input: Tensor, { start, count }: Block): Tensor {
  const rows = narrow(input, input.ndim - 2, start, count);
  if (!problem.keyLengths) return rows;
  const isInside = indexAlong(count, 1).add(int(start)).less(keyCount(problem));
  return evaluate(OP, load(rows.value).when(isInside, 0), rows.dtype);
}

function dropSome({ heads, queries, dropout }: AttentionProblem, { start, count }: Block, weights: Tensor): Tensor {
  if (!dropout) return weights;
  const key = indexAlong(count).add(int(start));
  return evaluate(OP, afterDropout(load(weights.value), rowNumbers(heads, queries), key, dropout), weights.dtype);
}

function int(value: number): Term {
  return parameter(value, 'int32');
}
