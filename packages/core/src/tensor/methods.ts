import { markWithCopy } from '../copies.js';
import { ArgumentError } from '../errors.js';
import * as ops from '../ops/index.js';

// biome-ignore format: grouped as the ops are
const METHOD_NAMES = [
  'neg', 'abs', 'sign', 'square', 'sqrt', 'rsqrt', 'reciprocal', 'exp', 'expm1', 'log', 'log1p', 'log2', 'sin', 'cos',
  'tan', 'tanh', 'erf', 'floor', 'ceil', 'round', 'trunc', 'isNan', 'isInf', 'isFinite', 'logicalNot', 'cast',
  'relu', 'sigmoid', 'silu', 'softplus', 'gelu', 'leakyRelu', 'prelu', 'softmax', 'logSoftmax',
  'add', 'sub', 'mul', 'div', 'pow', 'minimum', 'maximum', 'floorDiv', 'remainder', 'atan2', 'where', 'clamp',
  'equal', 'notEqual', 'less', 'lessEqual', 'greater', 'greaterEqual', 'logicalAnd', 'logicalOr', 'logicalXor',
  'bitwiseAnd', 'bitwiseOr', 'bitwiseXor', 'shiftLeft', 'shiftRight',
  'sum', 'mean', 'prod', 'max', 'min', 'all', 'any', 'logSumExp', 'argMax', 'argMin', 'hasNonFinite', 'variance', 'std',
  'cumSum', 'sort', 'argSort', 'topK', 'matmul', 'gemm',
  'reshape', 'permute', 'transpose', 'squeeze', 'unsqueeze', 'broadcastTo', 'flip', 'tile', 'split', 'chunk', 'pad',
  'tril', 'triu', 'slice', 'take', 'takeAlongAxis', 'scatterAdd', 'oneHot', 'contiguous', 'stopGradient',
] as const;

type MethodOps = Pick<typeof ops, (typeof METHOD_NAMES)[number]>;

/** Every op whose first argument is a tensor, as a method. */
export type TensorMethods = {
  [Name in keyof MethodOps]: MethodOps[Name] extends (self: never, ...rest: infer Rest) => infer Result
    ? (...rest: Rest) => Result
    : never;
};

/** The base class that gives `Tensor` its ops. They are looked up at the call, as ops and `Tensor` import each other. */
export const WithOps = class {} as new () => TensorMethods;

/** What `x[0]`, `x[[0, 1]]` and `x[mask]` ask for. */
const INDEX_KEY = /^(-?\d|Tensor |Variable )/;

function refuseIndex(key: string | symbol, message: string): void {
  if (typeof key === 'string' && INDEX_KEY.test(key)) throw new ArgumentError(message);
}

// Only a key that a tensor does not have comes this far along the chain of prototypes.
Object.setPrototypeOf(
  WithOps.prototype,
  new Proxy(
    {},
    {
      get(target, key, receiver) {
        refuseIndex(
          key,
          'A tensor cannot be indexed with brackets. Use slice or take, or read it with `await t.array()`.',
        );
        return Reflect.get(target, key, receiver);
      },
      set(target, key, value, receiver) {
        refuseIndex(
          key,
          'A tensor never changes. Make a new one with where or scatterAdd, or use variable(t) and its write.',
        );
        return Reflect.set(target, key, value, receiver);
      },
    },
  ),
);
markWithCopy(WithOps.prototype);
for (const name of METHOD_NAMES) {
  Object.defineProperty(WithOps.prototype, name, {
    configurable: true,
    writable: true,
    value(this: unknown, ...rest: unknown[]) {
      // biome-ignore lint/performance/noDynamicNamespaceImportAccess: a tensor needs all of its methods anyway
      return (ops[name] as (...args: unknown[]) => unknown)(this, ...rest);
    },
  });
}
