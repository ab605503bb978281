import { scalarTypeOf } from '../../data/dtype.js';
import { indexAlong, load, parameter, type Term } from '../../kernel/formula/term.js';
import type { Tensor } from '../../tensor/tensor.js';
import { evaluate } from '../evaluate.js';
import { narrow } from '../view.js';
import { afterDropout, rowNumbers } from './attention-dropout.js';
import type { AttentionProblem } from './attention-problem.js';
import { dotProducts, ifSeen, type Sight } from './attention-products.js';

// The scores of one block of keys, in primitives: what the decompositions of both passes start from.

const OP = 'attention';

export interface Block {
  readonly start: number;
  readonly count: number;
}

export function* blocksOf({ keys, blockSize }: AttentionProblem): Generator<Block> {
  for (let start = 0; start < keys; start += blockSize) yield { start, count: Math.min(blockSize, keys - start) };
}

export interface Scores {
  /** -∞ where a key is hidden. */
  readonly scores: Tensor;
  /** Of each score by its product of q and k. */
  readonly slope: Term;
  readonly sight: Sight;
}

export function scoresOf(problem: AttentionProblem, block: Block): Scores {
  const { q, k, heads, queries, scale, softcap } = problem;
  const type = scalarTypeOf(problem.dtype);
  const { sight, bias } = hidingIn(problem, block);
  const product = load(dotProducts(q, rowsOf(k, block), sight, type).value);
  let slope = parameter(scale, type);
  let score = product.mul(slope);
  if (softcap > 0) {
    // The slope of tanh at a hidden NaN would turn a cotangent of zero into NaN.
    const bent = ifSeen(score, sight).div(parameter(softcap, type)).apply('tanh');
    score = bent.mul(parameter(softcap, type));
    slope = slope.mul(bent.square().neg().add(1));
  }
  score = ifSeen(bias ? score.add(bias) : score, sight, -Infinity);
  return { scores: evaluate(OP, score, type, { shape: [...heads, queries, block.count] }), slope, sight };
}

/** What to subtract from a query's scores. Until it has seen a key its max is -∞, which would give NaN. */
export function shiftFor(max: Term): Term {
  return max.unless(max.equal(-Infinity), 0);
}

/** Which of the block's keys each query sees, and what a float mask adds to their scores. */
function hidingIn(problem: AttentionProblem, block: Block): { sight: Sight; bias?: Term } {
  const { q, mask, dtype } = problem;
  const conditions = positionRules(problem, block);
  let bias: Term | undefined;
  if (mask) {
    const isPerKey = mask.shape.at(-1) !== 1;
    const element = load((isPerKey ? narrow(mask, mask.ndim - 1, block.start, block.count) : mask).value);
    bias = mask.dtype === 'bool' ? undefined : element.cast(scalarTypeOf(dtype));
    conditions.push(bias ? bias.equal(-Infinity).not() : element);
  }
  if (conditions.length === 0) return { sight: undefined };
  const isSeen = conditions.reduce((all, condition) => all.and(condition));
  return { sight: evaluate(OP, isSeen, 'bool', { device: q.device, shape: [1, 1] }), bias };
}

/** What lengths, causality and the window each demand of a key. */
function positionRules(problem: AttentionProblem, { start, count }: Block): Term[] {
  const { queries, causal, window, keyLengths } = problem;
  const key = indexAlong(count).add(int(start));
  const rules = keyLengths ? [key.less(keyCount(problem))] : [];
  if (causal === 'none') return rules;
  const query = indexAlong(queries, 1);
  const lead = keyCount(problem).sub(int(queries));
  // A length below the number of queries is that of a padded row, which starts at its first key.
  const ownKey = causal === 'topLeft' ? query : query.add(keyLengths ? lead.apply('maximum', 0) : lead);
  rules.push(key.lessEqual(ownKey));
  if (window > 0) rules.push(key.greater(ownKey.sub(int(window))));
  return rules;
}

function keyCount({ keys, keyLengths }: AttentionProblem): Term {
  return keyLengths ? load(keyLengths.value).apply('maximum', 0).apply('minimum', int(keys)) : int(keys);
}

/** The block's keys or values. */
export function rowsOf(input: Tensor, { start, count }: Block): Tensor {
  return narrow(input, input.ndim - 2, start, count);
}

/** A term of the block's weights, after dropout. */
export function droppedIn({ heads, queries, dropout }: AttentionProblem, { start, count }: Block, term: Term): Term {
  return dropout ? afterDropout(term, rowNumbers(heads, queries), indexAlong(count).add(int(start)), dropout) : term;
}

function int(value: number): Term {
  return parameter(value, 'int32');
}
