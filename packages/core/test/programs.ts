import * as tl from '@tensorloom/core';
import fc from 'fast-check';
import { expect } from 'vitest';

// Random programs whose compiled and eager results must be equal to the last bit. That is fair because their values
// are small integers, which no order of rounding can change: each op that could leave them is rounded on purpose.

const DTYPES = ['float32', 'float16', 'int32', 'uint8', 'bool'] as const;
const SHAPE = [4, 6];
const CALLS = 3;

const float = (x) => x.cast('float32');
const last = (x) => x.shape[1];
/** Keeps products and sums exact in every dtype. */
const small = (x) => (x.dtype === 'bool' ? x : x.remainder(5));
/** `y` in a shape that broadcasts against `x`. */
const against = (x, y) => y.slice(...x.shape.map((length, axis) => [0, y.shape[axis] >= length ? length : 1] as const));
const filling = (shape, y) => against({ shape }, y).broadcastTo(shape);
const factorFor = (x, y) => small(filling([last(x), last(y)], y));
/** Back to integers, for the few values that a function of small integers takes. */
const quantized = (x) => x.mul(64).floor();

/** Each takes two earlier matrices, a small number and the variables, and gives a matrix. */
const OPS = {
  transpose: (x) => x.transpose(),
  flip: (x, _, n) => x.flip(n % 2),
  reshape: (x, _, n) => x.reshape([-1, [2, 3, 4, 1].slice(n % 4).find((length) => x.size % length === 0)]),
  swapShape: (x) => x.reshape([last(x), x.shape[0]]),
  dropRow: (x) => x.slice([x.shape[0] > 1 ? 1 : 0]),
  everyOther: (x) => x.slice(null, [null, null, 2]),
  repeatRow: (x) => x.slice([-1]).broadcastTo([3, last(x)]),
  cast: (x, _, n) => x.cast(DTYPES[n % DTYPES.length]),
  add: (x, y) => small(x).add(small(against(x, y))),
  mul: (x, y) => small(x).mul(small(against(x, y))),
  maximum: (x, y) => x.maximum(against(x, y)),
  less: (x, y) => x.less(against(x, y)),
  where: (x, y) => tl.where(x.greater(0), x, against(x, y)),
  scale: (x, _, n) => small(float(x)).mul(n - 3),
  wrap: (x) => x.cast('uint8').mul(77).add(200),
  overflow: (x) => x.cast('int32').mul(0x3fffffff).floorDiv(0x1000000),
  roundHalf: (x) => float(small(x)).add(2048).cast('float16').cast('float32').sub(2048),
  nan: (x) => float(x).div(float(x)),
  relu: (x) => x.relu(),
  diamond: (x) => quantized(float(small(x)).mul(float(small(x)).sigmoid())),
  iota: (x) => small(x).add(tl.arange(last(x), { dtype: 'int32' })),
  tril: (x, _, n) => x.tril(n - 3),
  sum: (x, _, n) => small(x).sum(n % 2, { keepDims: true }),
  sumAll: (x) => small(x).sum(null, { keepDims: true }),
  max: (x, _, n) => x.max(n % 2, { keepDims: true }),
  argMax: (x, _, n) => x.argMax(n % 2, { keepDims: true }),
  any: (x, _, n) => x.any(n % 2, { keepDims: true }),
  centre: (x) => float(x).sub(float(x).max(1, { keepDims: true })),
  matmul: (x, y) => small(x).matmul(factorFor(x, y)),
  linear: (x, y) => {
    const product = small(x).matmul(factorFor(x, y));
    return product.add(small(against(product, y.slice([0, 1])))).relu();
  },
  batchedMatmul: (x, y, n) => {
    const product = small(tl.stack([x, x.flip(0)])).matmul(factorFor(x, y));
    return product
      .add(tl.arange(2).reshape([2, 1, 1]))
      .reshape([-1, last(y)])
      .mul(n);
  },
  softmax: (x, _, n) => quantized(float(small(x)).softmax(n % 2)),
  cumSum: (x, _, n) => small(x).cumSum(n % 2),
  take: (x, y) => x.take(y.slice(0).cast('int32').remainder(x.shape[0]), 0),
  concat: (x, y) => (x.size > 48 ? x : tl.concat([x, filling(x.shape, y)], 1)),
  read: (_x, _y, n, variables) => variables[n % 2].reshape(SHAPE),
  assign: (x, _, n, variables) => {
    variables[n % 2].assign(filling(SHAPE, float(small(x))));
    return x;
  },
  write: (x, _, n, variables) => {
    variables[n % 2].write(filling([1, SHAPE[1]], float(small(x))), { start: n % SHAPE[0] });
    return x;
  },
  writeAt: (x, y, n, variables) => {
    const start = y.slice(0, 0).cast('int32').remainder(SHAPE[1]);
    variables[n % 2].write(filling([SHAPE[0], 1], float(small(x))), { axis: 1, start });
    return x;
  },
};

/** How far back an operand is: mostly near, which makes chains and diamonds. */
const distance = fc.oneof(fc.nat(1), fc.nat(3), fc.nat(20));

const programs = fc.record({
  dtypes: fc.tuple(fc.constantFrom(...DTYPES), fc.constantFrom(...DTYPES)),
  lines: fc.array(fc.tuple(fc.constantFrom(...Object.keys(OPS)), distance, distance, fc.nat(9)), {
    minLength: 1,
    maxLength: 14,
    size: 'max',
  }),
  outputs: fc.array(distance, { maxLength: 2 }),
});

/** The program as a function, with variables of its own. */
function instantiate({ lines, outputs }) {
  const variables = [1, 2].map((seed) => tl.scope(() => tl.variable(float(tl.randint(0, 5, SHAPE, { seed })))));
  const fn = (...inputs) => {
    const values = [...inputs];
    const earlier = (back) => values[values.length - 1 - (back % values.length)];
    for (const [op, x, y, n] of lines) values.push(OPS[op](earlier(x), earlier(y), n, variables));
    return [0, ...outputs].map(earlier);
  };
  return { fn, variables };
}

async function contentsOf(tensor) {
  // The sign of zero may be lost.
  return { dtype: tensor.dtype, shape: tensor.shape, values: [...(await tensor.data())].map((value) => value + 0) };
}

/** Runs random programs on the default device, compiled and eagerly, over several calls. */
export function assertCompiledMatchesEager(parameters: { seed: number; numRuns: number }) {
  const property = fc.asyncProperty(programs, async (program) => {
    const [eager, traced] = [instantiate(program), instantiate(program)];
    const compiled = tl.compile(traced.fn);
    const owner = new tl.Scope();
    try {
      const [expected, actual] = [[], []];
      for (let call = 0; call < CALLS; call++) {
        owner.run(() => {
          const inputs = program.dtypes.map((dtype, i) => tl.randint(-4, 9, SHAPE, { seed: 2 * call + i }).cast(dtype));
          // Results are read only at the end, so a later call that overwrote one would show.
          expected.push(...tl.scope(() => eager.fn(...inputs)), ...eager.variables.map((each) => each.add(0)));
          actual.push(...compiled(...inputs), ...traced.variables.map((each) => each.add(0)));
        });
      }
      expect(await Promise.all(actual.map(contentsOf))).toEqual(await Promise.all(expected.map(contentsOf)));
    } finally {
      for (const each of [owner, compiled, ...eager.variables, ...traced.variables]) each.dispose();
    }
    expect(tl.defaultDevice().stats()).toMatchObject({ liveTensors: 0, liveBytes: 0 });
  });
  return fc.assert(property, parameters);
}
