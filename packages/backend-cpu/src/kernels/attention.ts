import {
  type AttentionKernel,
  attentionAxes,
  attentionSizes,
  attentionWindow,
  forEachStep,
  type Operand,
  scalarTypeOf,
} from '@tensorloom/core/backend';
import type { Operands } from '../elements.js';
import { TO_TYPE } from '../scalar-ops.js';

/** Takes one query at a time, and never reads the rows of a key that is hidden from it. */
export function attention(kernel: AttentionKernel, { inputs, output, scalars }: Operands): void {
  const { queries, keys, dim, valueDim } = attentionSizes(kernel);
  const axes = attentionAxes(kernel.shape.length);
  const addressed: readonly Operand[] = [...kernel.inputs, ...kernel.outputs];
  const [q, k, v] = inputs;
  const [qStrides, kStrides, vStrides] = addressed.map(({ strides }) => strides);
  const [mask, lengths] = ['mask', 'keyLengths'].map((name) => addressed.findIndex((each) => each.name === name));
  // Scores are rounded as the decomposition stores them, so that both overflow alike.
  const round = TO_TYPE[scalarTypeOf(kernel.outputs[0].dtype)];
  const [scale, softcap] = ['scale', 'softcap'].map((name) => round(scalars[kernel.scalarNames.indexOf(name)] ?? 0));

  /** What the mask adds to a score. It is -∞ for a hidden key. */
  const biasAt = (starts: readonly number[], key: number) => {
    if (mask < 0) return 0;
    const element = inputs[mask].get(starts[mask] + key * addressed[mask].strides[axes.keys]);
    return addressed[mask].dtype === 'bool' ? Math.log(element) : round(element);
  };

  const row = new Float64Array(dim);
  const sums = new Float64Array(valueDim);
  const [seen, scores] = [new Uint32Array(keys), new Float64Array(keys)];
  let step = 0;
  forEachStep(kernel.shape.slice(0, axes.keys), addressed, (starts) => {
    const length = lengths < 0 ? undefined : inputs[lengths].get(starts[lengths]);
    const [begin, end] = rangeOf(kernel, step++ % queries, length);
    q.copyTo(row, starts[0], qStrides[axes.dim]);
    let count = 0;
    let max = -Infinity;
    for (let key = begin; key < end; key++) {
      const bias = biasAt(starts, key);
      if (bias === -Infinity) continue;
      const scaled = round(round(k.dot(row, starts[1] + key * kStrides[axes.keys], kStrides[axes.dim])) * scale);
      const score = round((softcap > 0 ? softcap * Math.tanh(scaled / softcap) : scaled) + bias);
      max = Math.max(max, score);
      seen[count] = key;
      scores[count++] = score;
    }

    sums.fill(0);
    let sum = 0;
    for (let i = 0; i < count && max !== -Infinity; i++) {
      // A weight that underflows must still leave an infinity as it is.
      const weight = Math.max(Math.exp(scores[i] - max), Number.MIN_VALUE);
      sum += weight;
      v.addTo(sums, weight, starts[2] + seen[i] * vStrides[axes.keys], vStrides[axes.valueDim]);
    }
    const [start, stride] = [starts[starts.length - 1], kernel.outputs[0].strides[axes.valueDim]];
    for (let column = 0; column < valueDim; column++) output.set(start + column * stride, sums[column] / (sum || 1));
  });
}

/** The keys that a query may see by its position. */
function rangeOf(kernel: AttentionKernel, query: number, length?: number): [begin: number, end: number] {
  const { queries, keys } = attentionSizes(kernel);
  const count = Math.min(length ?? keys, keys);
  if (kernel.causal === 'none') return [0, count];
  const lead = kernel.causal === 'topLeft' ? 0 : length === undefined ? keys - queries : Math.max(0, count - queries);
  const end = query + lead + 1;
  return [Math.max(0, end - attentionWindow(kernel)), Math.min(end, count)];
}
