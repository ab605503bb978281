// The runs of nodes that ONNX Runtime's optimiser makes into one.

import { type Tensor, zeros } from '@tensorloom/core';
import { range } from '@tensorloom/core/toolkit';
import { layerNorm, rmsNorm } from '@tensorloom/nn';
import { flag, float, ignored } from '../../definition/attributes.js';
import { type NodeInfo, type OperatorTable, operator } from '../../definition/operator.js';
import { swish } from '../activations.js';
import { FLOATS, positions, widened } from '../common.js';
import { ofFloats } from '../element-wise.js';
import { rmsNormalization } from '../norms.js';

const sumOf = (first: Tensor, ...rest: (Tensor | undefined)[]) =>
  rest.reduce<Tensor>((sum, each) => (each ? sum.add(each) : sum), widened(first));

const SKIP = {
  attributes: { epsilon: float(1e-12) },
  accepts: FLOATS,
  outputs: 4,
  refuses: (_: unknown, { outputs }: NodeInfo) => (outputs[1] || outputs[2]) && 'its statistics are not supported',
};

/** With `isBatchSwapped` the rows are the first axis, and the batch follows them. */
function oriented(x: Tensor, isTransposed: boolean, isBatchSwapped: boolean): Tensor {
  if (x.ndim < 2) return x;
  const matrices = isBatchSwapped ? x.permute([...range(x.ndim).slice(1, -1), 0, x.ndim - 1]) : x;
  return isTransposed ? matrices.transpose() : matrices;
}

export const RUNTIME_LAYERS: OperatorTable = {
  SimplifiedLayerNormalization: rmsNormalization,
  'com.microsoft.SkipLayerNormalization': operator({
    ...SKIP,
    inputs: ['tensor', 'tensor', 'tensor', 'tensor?', 'tensor?'],
    run([x, skip, weight, shift, bias], { epsilon: eps }) {
      const sum = sumOf(x, skip, bias);
      return [layerNorm(sum, weight, shift, { eps }), undefined, undefined, sum];
    },
  }),
  'com.microsoft.SkipSimplifiedLayerNormalization': operator({
    ...SKIP,
    inputs: ['tensor', 'tensor', 'tensor', 'tensor?'],
    run([x, skip, weight, bias], { epsilon: eps }) {
      const sum = sumOf(x, skip, bias);
      return [rmsNorm(sum, weight, { eps }), undefined, undefined, sum];
    },
  }),
  'com.microsoft.EmbedLayerNormalization': operator({
    inputs: ['tensor', 'tensor?', 'tensor', 'tensor', 'tensor?', 'tensor', 'tensor', 'tensor?', 'tensor?'],
    attributes: { epsilon: float(1e-12), mask_index_type: ignored },
    outputs: 3,
    yields: (_, { types }) => [types[2], 'int32', types[2]],
    run([ids, segments, byWord, byPlace, bySegment, weight, bias, mask, given], { epsilon: eps }, { device }) {
      const places = given ?? positions(ids.shape[1], device);
      const sum = sumOf(byWord.take(ids), byPlace.take(places), segments && bySegment?.take(segments));
      const lengths = mask?.equal(1).sum(1) ?? zeros([ids.shape[0]], { dtype: 'int32', device });
      return [layerNorm(sum, weight, bias, { eps }), lengths, sum];
    },
  }),
  'com.microsoft.Gelu': ofFloats((x) => x.gelu()),
  'com.microsoft.BiasGelu': operator({
    inputs: ['tensor', 'tensor'],
    accepts: FLOATS,
    run: (inputs) => sumOf(...inputs).gelu(),
  }),
  'com.microsoft.FastGelu': operator({
    inputs: ['tensor', 'tensor?'],
    accepts: FLOATS,
    run: (inputs) => sumOf(...inputs).gelu({ approximate: 'tanh' }),
  }),
  'com.microsoft.QuickGelu': operator({
    inputs: ['tensor'],
    attributes: { alpha: float(1.702) },
    accepts: FLOATS,
    run: ([x], { alpha }) => swish(widened(x), alpha),
  }),
  'com.microsoft.FusedMatMul': operator({
    inputs: ['tensor', 'tensor'],
    attributes: {
      alpha: float(1),
      transA: flag(false),
      transB: flag(false),
      transBatchA: flag(false),
      transBatchB: flag(false),
    },
    accepts: FLOATS,
    run: ([a, b], { alpha, transA, transB, transBatchA, transBatchB }) =>
      oriented(a, transA, transBatchA).gemm(oriented(b, transB, transBatchB), { alpha }),
  }),
};
