import {
  ArgumentError,
  bernoulli,
  full,
  multinomial,
  rand,
  randn,
  type Shape,
  type Tensor,
  where,
} from '@tensorloom/core';
import { isFloat } from '@tensorloom/core/toolkit';
import { elementType, float, ignored, int, ints, storedTensor } from '../definition/attributes.js';
import {
  type Attributes,
  type NodeContext,
  type OperatorTable,
  operator,
  type ValuesOf,
} from '../definition/operator.js';
import { dtypeOf, type ElementType } from '../file/element-types.js';
import { numbersOf } from '../file/stored-tensor.js';
import { FLOATS, fromFront, positions, sliceAlong, widened, withTrailing } from './common.js';

/** ONNX's seeds are floats, and ours are whole, so the bits of one serve. */
function seedOf(seed: number | null): number | undefined {
  return seed === null ? undefined : new Uint32Array(Float32Array.of(seed).buffer)[0];
}

type Draw<Specs extends Attributes> = (
  shape: Shape,
  options: Pick<NodeContext, 'device'> & { seed?: number },
  values: ValuesOf<Specs>,
) => Tensor;

/** The operator that is told its shape, and the one that takes it from a tensor. */
function random<Specs extends Attributes>(name: string, specs: Specs, draw: Draw<Specs>): OperatorTable {
  const shared = { ...(specs as Record<never, never>), seed: float(null) };
  return {
    [name]: operator({
      inputs: [],
      attributes: { ...shared, dtype: elementType('float32'), shape: ints() },
      yields: ({ dtype }) => dtype,
      isRandom: true,
      run: (_, values, { device }) => draw(values.shape, { device, seed: seedOf(values.seed) }, values as never),
    }),
    [`${name}Like`]: operator({
      inputs: ['shape'],
      attributes: { ...shared, dtype: elementType(null) },
      yields: ({ dtype }) => dtype ?? undefined,
      isRandom: true,
      run: ([{ shape }], values, { device }) => draw(shape, { device, seed: seedOf(values.seed) }, values as never),
    }),
  };
}

export const CREATION: OperatorTable = {
  ConstantOfShape: operator({
    inputs: ['numbers'],
    attributes: { value: storedTensor(null) },
    yields: ({ value }) => value?.type ?? 'float32',
    run: ([shape], { value }, { device }) =>
      full([], value ? numbersOf(value)[0] : 0, { dtype: dtypeOf(value?.type ?? 'float32'), device }).broadcastTo(
        shape,
      ),
  }),
  Range: operator({
    inputs: ['number', 'number', 'number'],
    attributes: { stash_type: ignored },
    run([start, limit, delta], _, { types, device }) {
      if (delta === 0) throw new ArgumentError('its step is 0');
      const steps = positions(Math.max(0, Math.ceil((limit - start) / delta)), device);
      const dtype = dtypeOf(types[0] as ElementType);
      const counted = isFloat(dtype) ? steps.cast(dtype === 'float64' ? dtype : 'float32') : steps;
      return counted.mul(delta).add(start);
    },
  }),
  EyeLike: operator({
    inputs: ['shape'],
    attributes: { dtype: elementType(null), k: int(0) },
    yields: ({ dtype }) => dtype ?? undefined,
    run: ([{ shape }], { k }, { device }) =>
      positions(shape[0], device).add(k).unsqueeze(1).equal(positions(shape[1], device)),
  }),
  OneHot: operator({
    inputs: ['tensor', 'number', 'tensor'],
    attributes: { axis: int(-1) },
    yields: (_, { types }) => types[2],
    run([indices, given, values], attributes, { device }) {
      const [depth, axis] = [Math.trunc(given), fromFront(attributes.axis, indices.ndim + 1)];
      const chosen = indices.cast('int32').unsqueeze(axis);
      const classes = withTrailing(positions(depth, device), indices.ndim - axis);
      const isHot = chosen.equal(classes).logicalOr(chosen.equal(classes.sub(depth)));
      return where(isHot, sliceAlong(values, 0, 1), sliceAlong(values, 0, 0));
    },
  }),

  ...random('RandomNormal', { mean: float(0), scale: float(1) }, (shape, options, { mean, scale }) =>
    randn(shape, options).mul(scale).add(mean),
  ),
  ...random('RandomUniform', { low: float(0), high: float(1) }, (shape, options, { low, high }) =>
    rand(shape, options)
      .mul(high - low)
      .add(low),
  ),
  Bernoulli: operator({
    inputs: ['tensor'],
    attributes: { dtype: elementType(null), seed: float(null) },
    accepts: FLOATS,
    yields: ({ dtype }) => dtype ?? undefined,
    isRandom: true,
    run: ([chances], { seed }) => bernoulli(chances, { seed: seedOf(seed) }),
  }),
  Multinomial: operator({
    inputs: ['tensor'],
    attributes: { dtype: elementType('int32'), sample_size: int(1), seed: float(null) },
    accepts: FLOATS,
    yields: ({ dtype }) => dtype,
    isRandom: true,
    run: ([logits], { sample_size, seed }) =>
      multinomial(widened(logits).softmax(-1), sample_size, { replacement: true, seed: seedOf(seed) }),
  }),
  Dropout: operator({
    since: 7,
    inputs: ['tensor', 'number?', 'number?'],
    attributes: { seed: int(null) },
    formerAttributes: { ratio: 1 },
    outputs: 2,
    yields: (_, { types, opset }) => [types[0], opset < 10 ? types[0] : 'bool'],
    isRandom: true,
    run([x, ratio = 0.5, isTraining], { seed }, { device }) {
      if (!isTraining || ratio === 0) return [x, full([], true, { dtype: 'bool', device }).broadcastTo(x.shape)];
      const isKept = rand(x.shape, { device, seed: seedOf(seed) }).greaterEqual(ratio);
      return [where(isKept, x.div(1 - ratio), 0), isKept];
    },
  }),
};
