import { checkRules, type Rule } from '../../data/arguments.js';
import { isFloat } from '../../data/dtype.js';
import { ArgumentError, ShapeError } from '../../data/errors.js';
import { formatShape } from '../../data/shape.js';
import type { ChoiceKernel } from '../../kernel/fused-kernels.js';
import { scope } from '../../tensor/scope.js';
import { blankValue, type Value, viewOf } from '../../tensor/storage.js';
import { checkTensor, Tensor } from '../../tensor/tensor.js';
import { arange } from '../create.js';
import { UNCHECKED } from '../indexing.js';
import { defineFused } from './run.js';

/** Options of `chooseToken`, which only count with noise. */
export interface ChoiceOptions {
  /** What the logits are divided by. By default 1. */
  readonly temperature?: number;
  /** Draws from the fewest likeliest tokens whose probabilities add up to this. Of equal ones, the lowest ids come first. */
  readonly topP?: number;
}

const OPTIONS: Record<keyof ChoiceOptions, Rule> = {
  temperature: ['a number above 0', (value) => typeof value === 'number' && value > 0],
  topP: ['above 0 and at most 1', (value) => typeof value === 'number' && value > 0 && value <= 1],
};

/** Scalars keep between this and its inverse, so that none becomes zero or infinite as a float32. */
const LEAST = 1e-20;

/**
 * The likeliest token of a vector of logits, or given a uniform `noise` for each token, a draw from their softmax. The result is
 * int32 `[2]`, the token's id twice. If the largest logit is not finite it is `[-1, 0]`, so the second can always be fed back.
 */
export function chooseToken(logits: Tensor, noise: Tensor | null = null, options: ChoiceOptions = {}): Tensor {
  checkRules('chooseToken', options, OPTIONS);
  const { shape, size, device } = checkTensor('chooseToken', logits);
  if (shape.length !== 1 || size === 0 || (noise && `${checkTensor('chooseToken', noise).shape}` !== `${shape}`)) {
    const shapes = [shape, ...(noise ? [noise.shape] : [])].map(formatShape).join(' and ');
    throw new ShapeError(`chooseToken: expected a vector of logits, and as much noise or none, not ${shapes}`);
  }
  if (noise && noise.device !== device) {
    throw new ArgumentError(`chooseToken: the logits are on ${device.name}, and the noise is on ${noise.device.name}`);
  }
  const { temperature = 1, topP = 1 } = options;
  const floats = (x: Tensor) => {
    const { value } = isFloat(x.dtype) ? x : x.cast('float32');
    // An id has no gradient.
    return viewOf(value.storage, value);
  };
  return scope(() => {
    const draw = noise && {
      noise: floats(noise),
      scale: Math.min(Math.max(1 / temperature, LEAST), 1 / LEAST),
      topP: topP < 1 ? Math.max(topP, LEAST) : undefined,
    };
    return runChoice({ logits: floats(logits), ...draw })[0];
  });
}

interface Choice {
  readonly logits: Value;
  readonly noise?: Value;
  readonly scale?: number;
  readonly topP?: number;
}

const runChoice = /* @__PURE__ */ defineFused<ChoiceKernel, Choice>({
  name: 'choice',
  loops: ['copies', 'tokens'],
  inputs: ['logits', 'noise?'],
  outputs: ['y'],
  scalars: ['scale?', 'topP?'],
  excludes: ['prologue', 'epilogue'],
  layOut: ({ logits, noise, scale, topP }) => ({
    loops: {
      shape: [2, logits.shape[0]],
      place: ({ strides: [stride], offset }, name) => ({ strides: name === 'y' ? [stride, 0] : [0, stride], offset }),
    },
    settings: {},
    inputs: { logits, noise },
    outputs: { y: blankValue(logits.storage.device, 'int32', [2]) },
    scalars: { scale, topP },
  }),
  decompose({ logits: value, noise, scale = 1, topP }) {
    const logits = new Tensor(value).cast('float32');
    const failure = arange(-1, 1, 1, { dtype: 'int32', device: logits.device });
    const top = logits.max();
    const id = noise ? draw(logits, top, new Tensor(noise).cast('float32'), scale, topP) : logits.argMax();
    return [top.isFinite().where(id, failure)];
  },
});

/** The Gumbel-max trick: the largest score, once each has Gumbel noise added, is a sample of their softmax. */
function draw(logits: Tensor, top: Tensor, uniform: Tensor, scale: number, topP?: number): Tensor {
  const scores = logits.sub(top).mul(scale);
  // A noise of exactly 0 would rule a token out, even the only one left.
  const positive = uniform.maximum(2 ** -25);
  const bids = scores.sub(positive.log().neg().log());
  if (topP === undefined) return bids.argMax();
  const order = logits.argSort(0, { descending: true });
  const weights = scores.take(order, 0, UNCHECKED).exp();
  const sums = weights.cumSum(0);
  const isIn = sums.sub(weights).less(sums.slice(-1).mul(topP));
  return order.take(isIn.where(bids.take(order, 0, UNCHECKED), -Infinity).argMax(), 0, UNCHECKED);
}
