import { DTYPES, type DType } from '@tensorloom/core';
import { halfToFloat, isFloat, range } from '@tensorloom/core/backend';
import { type Case, comparison } from '../harness/case.js';
import { input, vector } from '../harness/inputs.js';
import { anyFloat, extremes, mixture, specials, startingWith, typical, uniform } from '../harness/values.js';

/** Where the narrower dtypes truncate, saturate and overflow. */
const BRINKS = [0.9, 1.5, 254.9, 255.5, 256, 2049, 65504, 65519, 65520, 2 ** 31 - 128, 2 ** 31, 2 ** 32 - 256, 2 ** 32];

const FIRST_NORMAL_HALF = 0x400;
const INFINITE_HALF = 0x7c00;

export function* castCases(): Iterable<Case> {
  for (const from of DTYPES) {
    for (const to of DTYPES.filter((to) => to !== from)) {
      yield comparison('cast', to, `from-${from}`, {
        inputs: [input(from, [1024], sourceOf(from))],
        run: ([x]) => x.cast(to),
        // WebGPU may round an integer to either of the two floats beside it.
        accuracy: !isFloat(from) && to === 'float32' ? 'arithmetic' : 'exact',
      });
    }
  }

  const halves = range(INFINITE_HALF - FIRST_NORMAL_HALF).map((i) => halfToFloat(FIRST_NORMAL_HALF + i));
  yield comparison('cast', 'float32', 'every-float16', {
    inputs: [vector('float16', halves)],
    run: ([x]) => x.cast('float32'),
  });
  const ties = halves.slice(1).map((value, i) => ((value + halves[i]) / 2) * (i % 3 ? 1 : -1));
  const nearTies = [1, 1 - 2 ** -23, 1 + 2 ** -23].map((factor) => ties.map((tie) => tie * factor));
  yield comparison(
    'cast',
    'float16',
    'every-tie',
    nearTies.map((values) => ({ inputs: [vector('float32', values)], run: ([x]) => x.cast('float16') })),
  );
}

function sourceOf(dtype: DType) {
  if (!isFloat(dtype)) return startingWith(specials(dtype), typical(dtype));
  const edges = [...specials(dtype), ...extremes(dtype), ...BRINKS, ...BRINKS.map((value) => -value)];
  return startingWith(edges, mixture(anyFloat(dtype), uniform(-300, 300)));
}
