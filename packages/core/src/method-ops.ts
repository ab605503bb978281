// The ops that are also methods of a tensor, as users get them: each with the most arguments that it takes. Core's own code
// calls those in the files.

import * as activation from './ops/activation.js';
import { withArity } from './ops/arity.js';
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

export const neg = withArity('neg', 1, unary.neg);
export const abs = withArity('abs', 1, unary.abs);
export const sign = withArity('sign', 1, unary.sign);
export const square = withArity('square', 1, unary.square);
export const sqrt = withArity('sqrt', 1, unary.sqrt);
export const rsqrt = withArity('rsqrt', 1, unary.rsqrt);
export const reciprocal = withArity('reciprocal', 1, unary.reciprocal);
export const exp = withArity('exp', 1, unary.exp);
export const expm1 = withArity('expm1', 1, unary.expm1);
export const log = withArity('log', 1, unary.log);
export const log1p = withArity('log1p', 1, unary.log1p);
export const log2 = withArity('log2', 1, unary.log2);
export const sin = withArity('sin', 1, unary.sin);
export const cos = withArity('cos', 1, unary.cos);
export const tan = withArity('tan', 1, unary.tan);
export const tanh = withArity('tanh', 1, unary.tanh);
export const erf = withArity('erf', 1, unary.erf);
export const floor = withArity('floor', 1, unary.floor);
export const ceil = withArity('ceil', 1, unary.ceil);
export const round = withArity('round', 1, unary.round);
export const trunc = withArity('trunc', 1, unary.trunc);
export const isNan = withArity('isNan', 1, unary.isNan);
export const isInf = withArity('isInf', 1, unary.isInf);
// biome-ignore lint/suspicious/noShadowRestrictedNames: it is named as in every array library
export const isFinite = withArity('isFinite', 1, unary.isFinite);
export const logicalNot = withArity('logicalNot', 1, unary.logicalNot);
export const cast = withArity('cast', 2, unary.cast);

export const relu = withArity('relu', 1, activation.relu);
export const sigmoid = withArity('sigmoid', 1, activation.sigmoid);
export const silu = withArity('silu', 1, activation.silu);
export const softplus = withArity('softplus', 1, activation.softplus);
export const gelu = withArity('gelu', 2, activation.gelu);
export const leakyRelu = withArity('leakyRelu', 2, activation.leakyRelu);
export const prelu = withArity('prelu', 2, activation.prelu);

export const softmax = withArity('softmax', 2, rows.softmax);
export const logSoftmax = withArity('logSoftmax', 2, rows.logSoftmax);

export const add = withArity('add', 2, binary.add);
export const sub = withArity('sub', 2, binary.sub);
export const mul = withArity('mul', 2, binary.mul);
export const div = withArity('div', 2, binary.div);
export const pow = withArity('pow', 2, binary.pow);
export const minimum = withArity('minimum', 2, binary.minimum);
export const maximum = withArity('maximum', 2, binary.maximum);
export const floorDiv = withArity('floorDiv', 2, binary.floorDiv);
export const remainder = withArity('remainder', 2, binary.remainder);
export const atan2 = withArity('atan2', 2, binary.atan2);
export const equal = withArity('equal', 2, binary.equal);
export const notEqual = withArity('notEqual', 2, binary.notEqual);
export const less = withArity('less', 2, binary.less);
export const lessEqual = withArity('lessEqual', 2, binary.lessEqual);
export const greater = withArity('greater', 2, binary.greater);
export const greaterEqual = withArity('greaterEqual', 2, binary.greaterEqual);
export const logicalAnd = withArity('logicalAnd', 2, binary.logicalAnd);
export const logicalOr = withArity('logicalOr', 2, binary.logicalOr);
export const logicalXor = withArity('logicalXor', 2, binary.logicalXor);
export const bitwiseAnd = withArity('bitwiseAnd', 2, binary.bitwiseAnd);
export const bitwiseOr = withArity('bitwiseOr', 2, binary.bitwiseOr);
export const bitwiseXor = withArity('bitwiseXor', 2, binary.bitwiseXor);
export const shiftLeft = withArity('shiftLeft', 2, binary.shiftLeft);
export const shiftRight = withArity('shiftRight', 2, binary.shiftRight);
export const where = withArity('where', 3, binary.where);
export const clamp = withArity('clamp', 3, binary.clamp);

export const sum = withArity('sum', 3, reduce.sum);
export const mean = withArity('mean', 3, reduce.mean);
export const prod = withArity('prod', 3, reduce.prod);
export const max = withArity('max', 3, reduce.max);
export const min = withArity('min', 3, reduce.min);
export const argMax = withArity('argMax', 3, reduce.argMax);
export const argMin = withArity('argMin', 3, reduce.argMin);
export const all = withArity('all', 3, reduce.all);
export const any = withArity('any', 3, reduce.any);
export const hasNonFinite = withArity('hasNonFinite', 3, reduce.hasNonFinite);
export const logSumExp = withArity('logSumExp', 3, reduce.logSumExp);
export const variance = withArity('variance', 3, reduce.variance);
export const std = withArity('std', 3, reduce.std);

export const cumSum = withArity('cumSum', 2, order.cumSum);
export const argSort = withArity('argSort', 3, order.argSort);
export const sort = withArity('sort', 3, order.sort);
export const topK = withArity('topK', 3, order.topK);

export const matmul = withArity('matmul', 2, product.matmul);
export const gemm = withArity('gemm', 3, product.gemm);

export const reshape = withArity('reshape', 2, view.reshape);
export const permute = withArity('permute', 2, view.permute);
export const transpose = withArity('transpose', 3, view.transpose);
export const squeeze = withArity('squeeze', 2, view.squeeze);
export const unsqueeze = withArity('unsqueeze', 2, view.unsqueeze);
export const broadcastTo = withArity('broadcastTo', 2, view.broadcastTo);
export const flip = withArity('flip', 2, view.flip);
export const tile = withArity('tile', 2, view.tile);
export const split = withArity('split', 3, view.split);
export const chunk = withArity('chunk', 3, view.chunk);
export const contiguous = withArity('contiguous', 1, view.contiguous);
export const stopGradient = withArity('stopGradient', 1, view.stopGradient);

export const pad = withArity('pad', 3, join.pad);
export const tril = withArity('tril', 2, join.tril);
export const triu = withArity('triu', 2, join.triu);

export const take = withArity('take', 4, indexing.take);
export const takeAlongAxis = withArity('takeAlongAxis', 4, indexing.takeAlongAxis);
export const scatterAdd = withArity('scatterAdd', 5, indexing.scatterAdd);
export const oneHot = withArity('oneHot', 3, indexing.oneHot);
