import { checkRules, type Rule } from '../../data/arguments.js';
import { isFloat } from '../../data/dtype.js';
import { ShapeError } from '../../data/errors.js';
import { formatShape } from '../../data/shape.js';
import type { ChoiceKernel } from '../../kernel/fused-kernels.js';
import { scope } from '../../tensor/scope.js';
import type { Scalar } from '../../tensor/step.js';
import { blankValue, type Value, viewOf } from '../../tensor/storage.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { arange, generate } from '../create.js';
import { UNCHECKED } from '../indexing.js';
import { freshKeys, hashedIndices } from '../random.js';
import { defineFused } from './run.js';

/** Options of `chooseToken`. */
export interface ChoiceOptions {
  /** What the logits are divided by. With 0, the default, the likeliest token is chosen and the other options do not count. */
  readonly temperature?: number;
  /** Draws from the fewest likeliest tokens whose probabilities add up to this. Of equal ones, the lowest ids come first. */
  readonly topP?: number;
  /** Gives the seed of a draw. A compiled function asks anew at each call. Without it, draws follow `manualSeed`. */
  readonly nextSeed?: () => number;
}

const OPTIONS: Record<keyof ChoiceOptions, Rule> = {
  temperature: ['a number, 0 or more', (value) => typeof value === 'number' && value >= 0],
  topP: ['above 0 and at most 1', (value) => typeof value === 'number' && value > 0 && value <= 1],
  nextSeed: ['a function', (value) => typeof value === 'function'],
};

/** A colder draw is as good as greedy. No scalar goes below this, so that none becomes zero as a float32. */
const LEAST = 1e-20;

/**
 * The likeliest token of a vector of logits, or a draw from their softmax. The result is int32 `[2]`, the token's id twice. If
 * the largest logit is not finite it is `[-1, 0]`, so the second can be fed back to a model before anyone has seen the first.
 */
export function chooseToken(logits: Tensor, options: ChoiceOptions = {}): Tensor {
  checkRules('chooseToken', options, OPTIONS);
  const { shape, size, dtype } = checkTensor('chooseToken', logits);
  if (shape.length !== 1 || size === 0) {
    throw new ShapeError(`chooseToken: expected a vector of one or more logits, not ${formatShape(shape)}`);
  }
  return scope(() => {
    const { value } = isFloat(dtype) ? logits : logits.cast('float32');
    // An id has no gradient, so the kernel gets a view that `grad` does not follow.
    return runChoice({ logits: viewOf(value.storage, value), draw: drawOf(options) })[0];
  });
}

/** The scalars of a draw. */
type Draw = Readonly<{ scale: number; firstKey: Scalar; secondKey: Scalar; topP?: number }>;

function drawOf({ temperature = 0, topP = 1, nextSeed }: ChoiceOptions): Draw | undefined {
  if (temperature < LEAST) return undefined;
  const [firstKey, secondKey] = freshKeys('chooseToken', nextSeed);
  const scale = Math.max(1 / temperature, LEAST);
  return { scale, firstKey, secondKey, topP: topP < 1 ? Math.max(topP, LEAST) : undefined };
}

const runChoice = /* @__PURE__ */ defineFused<ChoiceKernel, { logits: Value; draw?: Draw }>({
  name: 'choice',
  loops: ['copies', 'tokens'],
  inputs: ['logits'],
  outputs: ['y'],
  scalars: ['scale?', 'firstKey?', 'secondKey?', 'topP?'],
  excludes: ['prologue', 'epilogue'],
  layOut: ({ logits, draw }) => ({
    loops: {
      shape: [2, logits.shape[0]],
      place: ({ strides: [stride], offset }, name) => ({ strides: name === 'y' ? [stride, 0] : [0, stride], offset }),
    },
    settings: {},
    inputs: { logits },
    outputs: { y: blankValue(logits.storage.device, 'int32', [2]) },
    scalars: draw,
  }),
  decompose({ logits: value, draw }) {
    const logits = new Tensor(value).cast('float32');
    const failure = arange(-1, 1, 1, { dtype: 'int32', device: logits.device });
    const top = logits.max();
    return [top.isFinite().where(draw ? drawId(logits, top, draw) : logits.argMax(), failure)];
  },
});

/** The Gumbel-max trick: the largest score, once each has Gumbel noise added, is a sample of their softmax. */
function drawId(logits: Tensor, top: Tensor, { scale, firstKey, secondKey, topP }: Draw): Tensor {
  const { shape, device } = logits;
  const bits = hashedIndices(shape, firstKey, secondKey).apply('shiftRight', 8).cast('float32');
  // A noise of exactly 0 would rule a token out, even the only one left.
  const noise = bits.apply('maximum', 0.5).mul(2 ** -24);
  const scores = logits.sub(top).mul(scale);
  const bids = scores.sub(generate('chooseToken', noise.log().neg().log(), { shape, device, dtype: 'float32' }));
  if (topP === undefined) return bids.argMax();
  const order = logits.argSort(0, { descending: true });
  const weights = scores.take(order, 0, UNCHECKED).exp();
  const sums = weights.cumSum(0);
  const isIn = sums.sub(weights).less(sums.slice(-1).mul(topP));
  return order.take(isIn.where(bids.take(order, 0, UNCHECKED), -Infinity).argMax(), 0, UNCHECKED);
}
