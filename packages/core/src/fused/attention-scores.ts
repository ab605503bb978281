import { scalarTypeOf } from '../data/dtype.js';
import { indexAlong, load, parameter, type Term } from '../formula/term.js';
import { evaluate } from '../ops/evaluate.js';
import { multiply } from '../ops/matmul.js';
import { narrow, transpose } from '../ops/view.js';
import type { Tensor } from '../tensor/tensor.js';
import { afterDropout, rowNumbers } from './attention-dropout.js';
import type { AttentionProblem } from './attention-problem.js';

// The scores of one block of keys, in primitives: what the decompositions of both passes start from.

const OP = 'attention';

export interface Block {
  readonly start: number;
  readonly count: number;
}

export function* blocksOf({ keys, blockSize }: AttentionProblem): Generator<Block> {
  for (let start = 0; start < keys; start += blockSize) yield { start, count: Math.min(blockSize, keys - start) };
}

/** The block's scores, -∞ where a key is hidden, and the slope of each by its product of q and k. */
export function scoresOf(problem: AttentionProblem, block: Block): { scores: Tensor; slope: Term } {
  const { q, k, mask, heads, queries, scale, softcap } = problem;
  const type = scalarTypeOf(problem.dtype);
  const products = multiply(OP, q, transpose(rowsOf(problem, k, block)), type);
  let slope = parameter(scale, type);
  let score = load(products.value).mul(slope);
  if (softcap > 0) {
    const bent = score.div(parameter(softcap, type)).apply('tanh');
    score = bent.mul(parameter(softcap, type));
    slope = slope.mul(bent.square().neg().add(1));
  }

  const conditions = positionRules(problem, block);
  if (mask) {
    const isPerKey = mask.shape.at(-1) !== 1;
    const element = load((isPerKey ? narrow(mask, mask.ndim - 1, block.start, block.count) : mask).value);
    if (mask.dtype === 'bool') conditions.push(element);
    else score = score.add(element.cast(type));
  }
  for (const isVisible of conditions) score = score.when(isVisible, -Infinity);
  return { scores: evaluate(OP, score, type, { shape: [...heads, queries, block.count] }), slope };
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
export function rowsOf(problem: AttentionProblem, input: Tensor, { start, count }: Block): Tensor {
  const rows = narrow(input, input.ndim - 2, start, count);
  if (!problem.keyLengths) return rows;
  const isInside = indexAlong(count, 1).add(int(start)).less(keyCount(problem));
  return evaluate(OP, load(rows.value).when(isInside, 0), rows.dtype);
}

/** A term of the block's weights, after dropout. */
export function droppedIn({ heads, queries, dropout }: AttentionProblem, { start, count }: Block, term: Term): Term {
  return dropout ? afterDropout(term, rowNumbers(heads, queries), indexAlong(count).add(int(start)), dropout) : term;
}

function int(value: number): Term {
  return parameter(value, 'int32');
}
