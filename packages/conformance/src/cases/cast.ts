import { DTYPES, type DType, fromBytes } from '@tensorloom/core';
import { isFloat, type NarrowFloat, range, traitsOf } from '@tensorloom/core/backend';
import { type Case, comparison } from '../harness/case.js';
import { input, vector } from '../harness/inputs.js';
import { FLOAT_FORMATS } from '../harness/tolerance.js';
import { anyFloat, extremes, mixture, specials, startingWith, typical, uniform } from '../harness/values.js';

/** Where the narrower dtypes truncate, saturate and overflow. */
const BRINKS = [0.9, 1.5, 254.9, 255.5, 256, 2049, 65504, 65519, 65520, 2 ** 31 - 128, 2 ** 31, 2 ** 32 - 256, 2 ** 32];

export function* castCases(): Iterable<Case> {
  for (const from of DTYPES) {
    for (const to of DTYPES.filter((to) => to !== from)) {
      yield comparison('cast', to, `from-${from}`, {
        inputs: [input(from, [1024], sourceOf(from))],
        run: ([x]) => x.cast(to),
        // WebGPU may round an integer to either of the two floats beside it.
        accuracy: !isFloat(from) && (to === 'float32' || to === 'bfloat16') ? 'arithmetic' : 'exact',
      });
    }
  }

  yield* everyValue('float16');
  yield* everyValue('bfloat16');
  // Rounding these by adding to their bits would give an infinity or a zero.
  const nans = Uint32Array.of(0x7f800001, 0x7f807fff, 0x7fffffff, 0xffffffff, 0xff800001);
  for (const dtype of ['float16', 'bfloat16'] as const) {
    yield comparison('cast', dtype, 'odd-nans', {
      inputs: [vector('float32', [0])],
      run: ([{ device }]) =>
        fromBytes(new Uint8Array(nans.buffer), { shape: [5], dtype: 'float32', device }).cast(dtype),
    });
  }
}

/** Every normal value of a narrow float, and the float32s at and beside every tie between two. */
function* everyValue(dtype: 'float16' | 'bfloat16'): Iterable<Case> {
  const { toBits, fromBits } = traitsOf(dtype).narrow as NarrowFloat;
  const first = toBits(FLOAT_FORMATS[dtype].smallest);
  const values = range(toBits(Infinity) - first).map((i) => fromBits(first + i));
  yield comparison('cast', 'float32', `every-${dtype}`, {
    inputs: [vector(dtype, values)],
    run: ([x]) => x.cast('float32'),
  });
  const ties = values.slice(1).map((value, i) => ((value + values[i]) / 2) * (i % 3 ? 1 : -1));
  const nearTies = [1, 1 - 2 ** -23, 1 + 2 ** -23].map((factor) => ties.map((tie) => tie * factor));
  yield comparison(
    'cast',
    dtype,
    'every-tie',
    nearTies.map((near) => ({ inputs: [vector('float32', near)], run: ([x]) => x.cast(dtype) })),
  );
}

function sourceOf(dtype: DType) {
  if (!isFloat(dtype)) return startingWith(specials(dtype), typical(dtype));
  const edges = [...specials(dtype), ...extremes(dtype), ...BRINKS, ...BRINKS.map((value) => -value)];
  return startingWith(edges, mixture(anyFloat(dtype), uniform(-300, 300)));
}
