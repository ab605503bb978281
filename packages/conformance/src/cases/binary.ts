import { DTYPES, type DType, mul, sub, type Tensor, type TensorLike, where } from '@tensorloom/core';
import { isFloat } from '@tensorloom/core/backend';
import { type Case, comparison } from '../harness/case.js';
import { input } from '../harness/inputs.js';
import type { Accuracy } from '../harness/tolerance.js';
import type { Trial } from '../harness/trial.js';
import {
  allPairs,
  anyFloat,
  eitherSign,
  extremes,
  FLOATS,
  integers,
  logUniform,
  mixture,
  oneOf,
  type Sampler,
  small,
  specials,
  startingWith,
  typical,
  uniform,
} from '../harness/values.js';

const ACCURACIES = {
  add: 'arithmetic',
  sub: 'arithmetic',
  mul: 'arithmetic',
  div: 'arithmetic',
  floorDiv: 'arithmetic',
  remainder: 'arithmetic',
  prelu: 'arithmetic',
  pow: 'transcendental',
  atan2: 'transcendental',
  minimum: 'exact',
  maximum: 'exact',
  equal: 'exact',
  notEqual: 'exact',
  less: 'exact',
  lessEqual: 'exact',
  greater: 'exact',
  greaterEqual: 'exact',
  logicalAnd: 'exact',
  logicalOr: 'exact',
  logicalXor: 'exact',
  bitwiseAnd: 'exact',
  bitwiseOr: 'exact',
  bitwiseXor: 'exact',
  shiftLeft: 'exact',
  shiftRight: 'exact',
} satisfies Record<string, Accuracy>;

type BinaryOp = keyof typeof ACCURACIES;

const LENGTH = 1024;

export function* binaryCases(): Iterable<Case> {
  for (const op of Object.keys(ACCURACIES) as BinaryOp[]) {
    for (const dtype of DTYPES.filter((dtype) => accepts(op, dtype))) {
      yield comparison(op, dtype, 'values', pairsOf(op, dtype, specials(dtype)));
      if (!isFloat(dtype) || op.startsWith('logical')) continue;
      yield comparison(op, dtype, 'extremes', pairsOf(op, dtype, [...extremes(dtype), 0, 1, -2, 3, Infinity]));
      yield comparison(op, dtype, 'sweep', op === 'pow' ? powers(dtype) : trialOf(op, dtype, anyFloat(dtype)));
    }
  }
  for (const dtype of FLOATS) yield* nearMultiples(dtype);
  for (const dtype of DTYPES) yield* selections(dtype);
  yield* promotions();
  yield* numbers();
}

function accepts(op: BinaryOp, dtype: DType): boolean {
  return /^(bitwise|shift)/.test(op) ? !isFloat(dtype) : op !== 'sub' || dtype !== 'bool';
}

function trialOf(op: BinaryOp, dtype: DType, left: Sampler, right = left): Trial {
  const inputs = [left, right].map((values) => input(dtype, [LENGTH], values));
  return { inputs, run: ([a, b]) => a[op](b), accuracy: ACCURACIES[op] };
}

/** Every pair of `values`, and then typical ones. */
function pairsOf(op: BinaryOp, dtype: DType, values: number[]): Trial {
  const [left, right] = allPairs(values).map((list) => startingWith(list, typical(dtype)));
  return trialOf(op, dtype, left, right);
}

/** Powers that span the dtype's range without leaving it, where an error in the logarithm counts a hundredfold. */
function powers(dtype: DType): Trial[] {
  const nearOne: Sampler = (random, index) => 1 + eitherSign(logUniform(1e-7, 1e-3))(random, index);
  const reach = dtype === 'float16' ? 13 / 125 : 1;
  const upTo = (limit: number) => uniform(-limit * reach, limit * reach);
  return [
    trialOf('pow', dtype, logUniform(1e-3, 1e3), upTo(12)),
    trialOf('pow', dtype, anyFloat(dtype), uniform(-0.98, 0.98)),
    trialOf('pow', dtype, uniform(0.5, 2), upTo(125)),
    trialOf('pow', dtype, nearOne, upTo(6e4)),
    trialOf('pow', dtype, eitherSign(uniform(0.1, 10)), (random, i) => Math.trunc(upTo(36)(random, i))),
  ];
}

/** Quotients that are whole or nearly so, where a rounded division lands on the wrong side. */
function* nearMultiples(dtype: DType): Iterable<Case> {
  const tenths = (limit: number) => eitherSign((random, index) => integers(1, limit)(random, index) / 10);
  for (const op of ['floorDiv', 'remainder'] as const) {
    const wholes = trialOf(op, dtype, integers(-2000, 2000), eitherSign(integers(1, 50)));
    yield comparison(op, dtype, 'near-multiples', [wholes, trialOf(op, dtype, tenths(1000), tenths(9))]);
  }
}

function* selections(dtype: DType): Iterable<Case> {
  const edgy = input(dtype, [LENGTH], mixture(typical(dtype), oneOf(specials(dtype))));
  yield comparison('where', dtype, 'values', {
    inputs: [input('bool', [LENGTH]), edgy, edgy],
    run: ([condition, a, b]) => where(condition, a, b),
  });
  yield comparison('clamp', dtype, 'values', {
    inputs: [edgy, edgy, edgy],
    run: ([x, low, high]) => x.clamp(low, high),
  });
}

function* promotions(): Iterable<Case> {
  for (const [i, narrow] of DTYPES.entries()) {
    for (const wide of DTYPES.slice(i + 1)) {
      if (narrow === 'int32' && wide === 'uint32') continue;
      yield comparison('mul', wide, `with-${narrow}`, {
        inputs: [input(narrow, [35], small(narrow, 300)), input(wide, [35])],
        run: ([a, b]) => a.mul(b),
        accuracy: 'arithmetic',
      });
    }
  }
}

/** JavaScript numbers travel as a launch's scalars, which must keep every bit and may change between launches. */
function* numbers(): Iterable<Case> {
  const each = (dtype: DType, op: (x: Tensor, value: TensorLike) => Tensor, values: number[]): Trial => ({
    label: `with each of ${values.join(', ')}`,
    inputs: [input(dtype, [35])],
    run: ([x]) => values.map((value) => op(x, value)),
    accuracy: 'arithmetic',
  });
  for (const dtype of DTYPES) {
    const values = [...specials(dtype), ...(isFloat(dtype) ? [0.1, 1e-7, 1e6] : [])];
    yield comparison('mul', dtype, 'numbers', each(dtype, mul, values));
  }
  yield comparison('mul', 'int32', 'fractions', each('int32', mul, [0.5, -1.25]));
  yield comparison(
    'sub',
    'float32',
    'number-first',
    each('float32', (x, value) => sub(value, x), [1, -0.5]),
  );
  yield comparison('clamp', 'float32', 'numbers', {
    inputs: [input('float32', [35], startingWith(specials('float32'), typical('float32')))],
    run: ([x]) => [x.clamp(-1, 2), x.clamp(null, 0.5), x.clamp(0, null)],
  });
  yield comparison('where', 'float32', 'numbers', {
    inputs: [input('float32', [35], startingWith(specials('float32'), small('float32', 1)))],
    run: ([x]) => [where(x.cast('bool'), x, -Infinity), where(x.cast('bool'), Number.NaN, x)],
  });
}
