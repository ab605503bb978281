// The ops that are also methods of a tensor, as users get them: each with the most arguments that it takes. Core's own code
// calls those in the files.

import * as activation from './ops/activation.js';
import { method } from './ops/arity.js';
import * as binary from './ops/binary.js';
import * as rows from './ops/fused/softmax.js';
import * as indexing from './ops/indexing.js';
import * as join from './ops/join.js';
import * as product from './ops/matmul.js';
import * as order from './ops/order.js';
import * as reduce from './ops/reduce.js';
import * as unary from './ops/unary.js';
import * as view from './ops/view.js';

export { slice } from './ops/view.js';

export const neg = method(1, unary.neg);
export const abs = method(1, unary.abs);
export const sign = method(1, unary.sign);
export const square = method(1, unary.square);
export const sqrt = method(1, unary.sqrt);
export const rsqrt = method(1, unary.rsqrt);
export const reciprocal = method(1, unary.reciprocal);
export const exp = method(1, unary.exp);
export const expm1 = method(1, unary.expm1);
export const log = method(1, unary.log);
export const log1p = method(1, unary.log1p);
export const log2 = method(1, unary.log2);
export const sin = method(1, unary.sin);
export const cos = method(1, unary.cos);
export const tan = method(1, unary.tan);
export const tanh = method(1, unary.tanh);
export const erf = method(1, unary.erf);
export const floor = method(1, unary.floor);
export const ceil = method(1, unary.ceil);
export const round = method(1, unary.round);
export const trunc = method(1, unary.trunc);
export const isNan = method(1, unary.isNan);
export const isInf = method(1, unary.isInf);
// biome-ignore lint/suspicious/noShadowRestrictedNames: it is named as in every array library
export const isFinite = method(1, unary.isFinite);
export const logicalNot = method(1, unary.logicalNot);
export const cast = method(2, unary.cast);

export const relu = method(1, activation.relu);
export const sigmoid = method(1, activation.sigmoid);
export const silu = method(1, activation.silu);
export const softplus = method(1, activation.softplus);
export const gelu = method(2, activation.gelu);
export const leakyRelu = method(2, activation.leakyRelu);
export const prelu = method(2, activation.prelu);

export const softmax = method(2, rows.softmax);
export const logSoftmax = method(2, rows.logSoftmax);

export const add = method(2, binary.add);
export const sub = method(2, binary.sub);
export const mul = method(2, binary.mul);
export const div = method(2, binary.div);
export const pow = method(2, binary.pow);
export const minimum = method(2, binary.minimum);
export const maximum = method(2, binary.maximum);
export const floorDiv = method(2, binary.floorDiv);
export const remainder = method(2, binary.remainder);
export const atan2 = method(2, binary.atan2);
export const equal = method(2, binary.equal);
export const notEqual = method(2, binary.notEqual);
export const less = method(2, binary.less);
export const lessEqual = method(2, binary.lessEqual);
export const greater = method(2, binary.greater);
export const greaterEqual = method(2, binary.greaterEqual);
export const logicalAnd = method(2, binary.logicalAnd);
export const logicalOr = method(2, binary.logicalOr);
export const logicalXor = method(2, binary.logicalXor);
export const bitwiseAnd = method(2, binary.bitwiseAnd);
export const bitwiseOr = method(2, binary.bitwiseOr);
export const bitwiseXor = method(2, binary.bitwiseXor);
export const shiftLeft = method(2, binary.shiftLeft);
export const shiftRight = method(2, binary.shiftRight);
export const where = method(3, binary.where);
export const clamp = method(3, binary.clamp);

export const sum = method(3, reduce.sum);
export const mean = method(3, reduce.mean);
export const prod = method(3, reduce.prod);
export const max = method(3, reduce.max);
export const min = method(3, reduce.min);
export const argMax = method(3, reduce.argMax);
export const argMin = method(3, reduce.argMin);
export const all = method(3, reduce.all);
export const any = method(3, reduce.any);
export const hasNonFinite = method(3, reduce.hasNonFinite);
export const logSumExp = method(3, reduce.logSumExp);
export const variance = method(3, reduce.variance);
export const std = method(3, reduce.std);

export const cumSum = method(2, order.cumSum);
export const argSort = method(3, order.argSort);
export const sort = method(3, order.sort);
export const topK = method(3, order.topK);

export const matmul = method(2, product.matmul);
export const gemm = method(3, product.gemm);

export const reshape = method(2, view.reshape);
export const permute = method(2, view.permute);
export const transpose = method(3, view.transpose);
export const squeeze = method(2, view.squeeze);
export const unsqueeze = method(2, view.unsqueeze);
export const broadcastTo = method(2, view.broadcastTo);
export const flip = method(2, view.flip);
export const tile = method(2, view.tile);
export const split = method(3, view.split);
export const chunk = method(3, view.chunk);
export const contiguous = method(1, view.contiguous);
export const stopGradient = method(1, view.stopGradient);

export const pad = method(3, join.pad);
export const tril = method(2, join.tril);
export const triu = method(2, join.triu);

export const take = method(4, indexing.take);
export const takeAlongAxis = method(4, indexing.takeAlongAxis);
export const scatterAdd = method(5, indexing.scatterAdd);
export const oneHot = method(3, indexing.oneHot);
