import { type Tensor, where } from '@tensorloom/core';
import { int, oneOf } from '../definition/attributes.js';
import { type OperatorTable, operator, type ValuesOf } from '../definition/operator.js';
import { logSoftmax } from './activations.js';
import { FLOATS, widened } from './common.js';

const LOSS = { ignore_index: int(null), reduction: oneOf('mean', 'sum', 'none') };

function negativeLogLikelihood(
  logs: Tensor,
  targets: Tensor,
  weights: Tensor | undefined,
  values: ValuesOf<typeof LOSS>,
) {
  const counts = values.ignore_index === null ? targets.equal(targets) : targets.notEqual(values.ignore_index);
  const classes = where(counts, targets, 0);
  const shares = weights ? where(counts, widened(weights).take(classes), 0) : counts.cast('float32');
  const losses = where(counts, logs.takeAlongAxis(classes.unsqueeze(1), 1).squeeze(1).neg().mul(shares), 0);
  if (values.reduction === 'none') return losses;
  return values.reduction === 'sum' ? losses.sum() : losses.sum().div(shares.sum());
}

export const LOSSES: OperatorTable = {
  NegativeLogLikelihoodLoss: operator({
    inputs: ['tensor', 'tensor', 'frozen?'],
    attributes: LOSS,
    accepts: FLOATS,
    run: (inputs, values) => negativeLogLikelihood(...inputs, values),
  }),
  SoftmaxCrossEntropyLoss: operator({
    inputs: ['tensor', 'tensor', 'frozen?'],
    attributes: LOSS,
    accepts: FLOATS,
    outputs: 2,
    run([scores, targets, weights], values) {
      const logs = logSoftmax(scores, 1);
      return [negativeLogLikelihood(logs, targets, weights, values), logs];
    },
  }),
};
