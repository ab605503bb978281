import { elu, hardSwish, mish, type Tensor, where } from '@tensorloom/core';
import { float, int, oneOf } from '../definition/attributes.js';
import { type Attributes, type OperatorTable, operator, type ValuesOf } from '../definition/operator.js';
import { FLOATS, fromFront, mergeFrom, positions, widened, withTrailing } from './common.js';
import { ofFloats } from './element-wise.js';

const activation = <Specs extends Attributes>(attributes: Specs, op: (x: Tensor, values: ValuesOf<Specs>) => Tensor) =>
  operator({ inputs: ['tensor'], attributes, accepts: FLOATS, run: ([x], values) => op(widened(x), values) });

/** Before opset 13, all the axes from `axis` on count as one. */
const alongAxis = (op: (x: Tensor, axis: number) => Tensor) => [
  operator({
    inputs: ['tensor'],
    attributes: { axis: int(1) },
    accepts: FLOATS,
    run: ([x], { axis }) => op(mergeFrom(x, fromFront(axis, x.ndim)), -1).reshape(x.shape),
  }),
  operator({
    since: 13,
    inputs: ['tensor'],
    attributes: { axis: int(-1) },
    accepts: FLOATS,
    run: ([x], { axis }) => op(x, axis),
  }),
];

function hardmax(x: Tensor, axis: number): Tensor {
  const along = fromFront(axis, x.ndim);
  const places = withTrailing(positions(x.shape[along], x.device), x.ndim - 1 - along);
  return x.size === 0 ? x : places.equal(x.argMax(along, { keepDims: true }));
}

/** Unlike the op, it keeps the tiny logarithm of a chance that is nearly 1, as ONNX asks. */
export function logSoftmax(x: Tensor, axis: number): Tensor {
  if (x.size === 0) return x;
  const shifted = widened(x).sub(x.max(axis, { keepDims: true }).stopGradient());
  const isTop = shifted.equal(0);
  const rest = where(isTop, shifted.expm1(), shifted.exp()).sum(axis, { keepDims: true });
  return shifted.sub(rest.add(isTop.sum(axis, { keepDims: true }).sub(1)).log1p());
}

export const swish = (x: Tensor, alpha: number) => (alpha === 1 ? x.silu() : x.mul(x.mul(alpha).sigmoid()));
export const softsign = (x: Tensor) => x.div(x.abs().add(1));

export const ACTIVATIONS: OperatorTable = {
  Relu: operator({ inputs: ['tensor'], run: ([x]) => x.relu() }),
  LeakyRelu: activation({ alpha: float(0.01) }, (x, { alpha }) => x.leakyRelu(alpha)),
  PRelu: operator({ inputs: ['tensor', 'tensor'], run: ([x, slope]) => where(x.less(0), x.mul(slope), x) }),
  ThresholdedRelu: activation({ alpha: float(1) }, (x, { alpha }) => where(x.greater(alpha), x, 0)),
  Elu: activation({ alpha: float(1) }, (x, { alpha }) => elu(x, alpha)),
  Celu: activation({ alpha: float(1) }, (x, { alpha }) => x.relu().add(x.minimum(0).div(alpha).expm1().mul(alpha))),
  Selu: activation({ alpha: float(1.6732632423543772), gamma: float(1.0507009873554805) }, (x, { alpha, gamma }) =>
    elu(x, alpha).mul(gamma),
  ),
  Gelu: activation({ approximate: oneOf('none', 'tanh') }, (x, options) => x.gelu(options)),
  Sigmoid: ofFloats((x) => x.sigmoid()),
  HardSigmoid: activation({ alpha: float(0.2), beta: float(0.5) }, (x, { alpha, beta }) =>
    x.mul(alpha).add(beta).clamp(0, 1),
  ),
  Swish: activation({ alpha: float(1) }, (x, { alpha }) => swish(x, alpha)),
  HardSwish: ofFloats(hardSwish),
  Mish: ofFloats(mish),
  Softplus: ofFloats((x) => x.softplus()),
  Softsign: activation({}, softsign),
  Shrink: operator({
    inputs: ['tensor'],
    attributes: { bias: float(0), lambd: float(0.5) },
    run([x], { bias, lambd }) {
      const real = x.dtype === 'float64' ? x : x.cast('float32');
      return where(real.less(-lambd), real.add(bias), where(real.greater(lambd), real.sub(bias), 0));
    },
  }),
  SwiGLU: operator({
    inputs: ['tensor', 'tensor'],
    attributes: { alpha: float(1) },
    accepts: FLOATS,
    run: ([gate, x], { alpha }) => swish(widened(gate), alpha).mul(x),
  }),
  GeGLU: operator({
    inputs: ['tensor', 'tensor'],
    attributes: { approximate: oneOf('none', 'tanh') },
    accepts: FLOATS,
    run: ([gate, x], options) => widened(gate).gelu(options).mul(x),
  }),
  Softmax: alongAxis((x, axis) => x.softmax(axis)),
  LogSoftmax: alongAxis(logSoftmax),
  Hardmax: alongAxis(hardmax),
};
