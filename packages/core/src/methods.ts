// Gives tensors their methods. Ops are built on tensors, so the class cannot import them itself.

import * as ops from './method-ops.js';
import { type WriteOptions, write } from './ops/write.js';
import { Tensor } from './tensor/tensor.js';
import { Variable } from './tensor/variable.js';

type MethodOps = typeof ops;

/** Every op whose first argument is a tensor, as a method. */
export type TensorMethods = {
  [Name in keyof MethodOps]: MethodOps[Name] extends (self: never, ...rest: infer Rest) => infer Result
    ? (...rest: Rest) => Result
    : never;
};

/** The ops that change a variable. */
export interface VariableMethods {
  /** Overwrites a range of one axis. It is done in place, unless something else can still see the old values. */
  write(part: Tensor, options?: WriteOptions): void;
}

function addMethod(prototype: object, name: string, op: (...args: never[]) => unknown): void {
  const call = Object.defineProperty(op, 'name', { value: name }) as (...args: unknown[]) => unknown;
  Object.defineProperty(prototype, name, {
    configurable: true,
    writable: true,
    value(this: unknown, ...rest: unknown[]) {
      return call(this, ...rest);
    },
  });
}

for (const [name, op] of Object.entries(ops)) addMethod(Tensor.prototype, name, op);
addMethod(Variable.prototype, 'write', write);
