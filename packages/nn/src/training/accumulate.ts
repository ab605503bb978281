import { ArgumentError, isTensor, scope, type Tensor } from '@tensorloom/core';
import { checkEach, checkRules, describe, RULES } from '@tensorloom/core/toolkit';
import { type NamedGradients, requireGradients, workingType } from './gradients.js';

const OP = 'accumulateGradients';

/** Options of {@link accumulateGradients}. */
export interface AccumulateOptions {
  /** How much each batch counts, such as the number of targets that its loss is the mean of. Default: all alike. */
  weights?: readonly number[];
}

/**
 * The mean of the losses and of the gradients that `fn` gives for each batch, in float32 or wider: the result for one large
 * batch, in the memory of a small one. `fn` runs in a scope of its own, and may be compiled.
 *
 * @example
 * const [loss, gradients] = accumulateGradients(x.chunk(4), (batch) => model.valueAndGrad(() => model.forward(batch).mean()));
 */
export function accumulateGradients<Batch>(
  batches: readonly Batch[],
  fn: (batch: Batch) => readonly [Tensor, NamedGradients],
  options: AccumulateOptions = {},
): [Tensor, Map<string, Tensor>] {
  checkEach(OP, ['a list of one or more', (list) => Array.isArray(list) && list.length > 0], { batches });
  checkEach(OP, RULES.callback, { fn });
  const isWeights = (list: unknown) =>
    Array.isArray(list) &&
    list.length === batches.length &&
    list.every((weight) => Number.isFinite(weight) && weight >= 0) &&
    list.some((weight) => weight > 0);
  checkRules(OP, options, { weights: ['a number of 0 or more for each batch, and not all 0', isWeights] });
  const { weights = batches.map(() => 1) } = options;
  const total = weights.reduce((sum, weight) => sum + weight);

  return scope(() => {
    let loss: Tensor | undefined;
    let sums = new Map<string, Tensor>();
    for (const [index, batch] of batches.entries()) {
      // The mean of no targets is NaN, which a weight of 0 would not cancel.
      if (weights[index] === 0) continue;
      const earlier = [loss, ...sums.values()];
      [loss, sums] = scope(() => {
        const [value, gradients] = resultOf(fn(batch));
        const add = (part: Tensor, sum?: Tensor) =>
          scope(() => {
            const share = part.cast(workingType(part)).mul(weights[index] / total);
            return sum?.add(share) ?? share;
          });
        const next = new Map([...sums].map(([name, sum]) => [name, sum.reshape(sum.shape)]));
        for (const [name, gradient] of gradients) next.set(name, add(gradient, sums.get(name)));
        return [add(value, loss), next] as const;
      });
      for (const tensor of earlier) tensor?.dispose();
    }
    return [loss as Tensor, sums];
  });
}

function resultOf(result: readonly [Tensor, NamedGradients]): readonly [Tensor, NamedGradients] {
  if (!Array.isArray(result) || !isTensor(result[0])) {
    throw new ArgumentError(`${OP}: fn must return [loss, gradients], as valueAndGrad does, not ${describe(result)}`);
  }
  requireGradients(OP, result[1]);
  return result;
}
