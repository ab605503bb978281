import {
  arange,
  type CreateOptions,
  DTYPES,
  type DType,
  eye,
  full,
  linspace,
  ones,
  type RandomOptions,
  rand,
  randint,
  randn,
  type Tensor,
  zeros,
} from '@tensorloom/core';
import { isFloat } from '@tensorloom/core/backend';
import { type Case, comparison, procedure } from '../harness/case.js';
import { runTrial, type Tolerance } from '../harness/trial.js';
import { FLOATS, specials } from '../harness/values.js';

/** No sample of the Box-Muller transform on 24 bits is larger, and the cosine's error is absolute. */
const LARGEST_NORMAL_SAMPLE = 6;

export function* creationCases(): Iterable<Case> {
  for (const dtype of DTYPES) {
    const made = (op: string, make: (options: CreateOptions) => Tensor[], tolerance?: Tolerance) =>
      comparison(op, dtype, 'values', { inputs: [], run: (_, device) => make({ dtype, device }), ...tolerance });

    yield made('zeros', (options) => [[], [3, 5], [2, 0]].map((shape) => zeros(shape, options)));
    yield made('ones', (options) => [ones([257], options)]);
    yield made('full', (options) => specials(dtype).map((value) => full([7], value, options)));
    yield made('eye', (options) => [0, 5, 33].map((n) => eye(n, options)));
    if (dtype === 'bool') continue;
    yield made('arange', (options) => rangesOf(dtype).map(([from, to, step]) => arange(from, to, step, options)));
    // Steps that are exact, since a rounded one could fall on either side of an integer.
    yield made('linspace', (options) => [0, 1, 2, 33, 129].map((count) => linspace(8, 72, count, options)));
  }
  yield comparison('linspace', 'float32', 'fractions', {
    inputs: [],
    run: (_, device) => [linspace(-1, 0.7, 1001, { device }), arange(-1, 1, 0.01, { device })],
    accuracy: 'arithmetic',
    magnitude: 2,
  });

  for (const dtype of FLOATS) {
    yield seeded('rand', dtype, (options) => [rand([3, 1001], options)]);
    const tolerance = { accuracy: 'composite', magnitude: LARGEST_NORMAL_SAMPLE } as const;
    yield seeded('randn', dtype, (options) => [randn([3, 1001], options)], tolerance);
  }
  const spans = {
    bool: [[0, 2]],
    uint8: [[3, 256]],
    int32: [
      [-5, 6],
      [-(2 ** 31), 2 ** 31 - 7],
    ],
    uint32: [
      [0, 2 ** 32],
      [7, 3e9],
    ],
    float32: [[-100, 100]],
  };
  for (const [dtype, list] of Object.entries(spans)) {
    yield seeded('randint', dtype as DType, (options) =>
      list.map(([low, high]) => randint(low, high, [1001], options)),
    );
  }
}

function rangesOf(dtype: DType): number[][] {
  const common = [
    [0, 255, 1],
    [200, 3, -7],
    [5, 5, 1],
  ];
  if (isFloat(dtype)) return [...common, [-3, 3, 0.25]];
  if (dtype === 'int32') return [...common, [2 ** 31 - 9, 2 ** 31, 1], [-(2 ** 31), 2 ** 31, 2 ** 29 + 1]];
  return dtype === 'uint32' ? [...common, [2 ** 32 - 9, 2 ** 32, 1]] : common;
}

/** A seed must give the same bits everywhere. */
function seeded(op: string, dtype: DType, make: (options: RandomOptions) => Tensor[], tolerance?: Tolerance): Case {
  return procedure(op, dtype, 'seeded', async (bench) => {
    for (const seed of [0, Math.floor(bench.random() * 2 ** 40)]) {
      const label = `seed ${seed}`;
      await runTrial({ label, inputs: [], run: (_, device) => make({ dtype, device, seed }), ...tolerance }, bench);
    }
  });
}
