import type { Tensor } from '@tensorloom/core';
import { attention, layerNorm, quantize, quantizedMatmul, rmsNorm } from '@tensorloom/core/fused';
import { type Case, comparison } from '../harness/case.js';
import { input, type Layout, vector, whole } from '../harness/inputs.js';
import { integers, type Sampler, uniform } from '../harness/values.js';

// The other groups try bfloat16 op by op. These cases are about its range, which a detour through float16 would lose.

/** Far above and below float16. */
const [HUGE, TINY] = [2 ** 40, 2 ** -40];

const times =
  (factor: number, sampler: Sampler = integers(-4, 4)): Sampler =>
  (random, index) =>
    factor * sampler(random, index);

const scaled = (factor: number, shape: number[], layout?: Layout) => input('bfloat16', shape, times(factor), layout);

export function* bfloat16Cases(): Iterable<Case> {
  yield comparison('add', 'bfloat16', 'beside-float16', {
    inputs: [vector('bfloat16', [HUGE, 1]), vector('float16', [0, 2 ** -10])],
    run: ([a, b]) => a.add(b),
    expected: [{ dtype: 'float32', shape: [2], values: [HUGE, 1 + 2 ** -10] }],
  });

  // The sizes reach the kernels for one row, for a few, and for whole tiles. The sums are exact.
  const sizes = [1, 4, 16, 70].map((m) => [m, 256, 72]);
  for (const layout of ['dense', 'transposed', 'offset-1'] as const) {
    yield comparison(
      'matmul',
      'bfloat16',
      `range-${layout}`,
      sizes.map(([m, k, n]) => ({
        inputs: [scaled(HUGE, [m, k]), scaled(TINY, [k, n], layout)],
        run: ([a, b]) => a.matmul(b),
      })),
    );
  }
  yield comparison(
    'matmul',
    'bfloat16',
    'beside-float16',
    sizes.map(([m, k, n]) => ({
      inputs: [whole('float16', [m, k]), scaled(HUGE, [k, n], 'transposed')],
      run: ([a, b]) => a.matmul(b),
    })),
  );
  yield comparison('quantizedMatmul', 'bfloat16', 'range', sizes.map(packedProduct));

  yield comparison(
    'attention',
    'bfloat16',
    'range',
    [1, 70].map((queries) => ({
      inputs: [scaled(HUGE / 4, [2, queries, 64]), scaled(TINY / 4, [2, 150, 64]), scaled(HUGE, [2, 150, 64])],
      run: ([q, k, v]) => attention(q, k, v, { causal: true }),
      accuracy: 'composite' as const,
      magnitude: 4 * HUGE,
    })),
  );
  for (const [op, norm] of Object.entries({ layerNorm, rmsNorm })) {
    const normalize = ([x, weight]: Tensor[]) => norm(x, weight);
    yield comparison(op, 'bfloat16', 'range', {
      inputs: [input('bfloat16', [3, 70], times(HUGE, uniform(-1, 1))), scaled(TINY, [70])],
      run: normalize,
      accuracy: 'composite',
      magnitude: 4 * TINY,
    });
  }
}

/** Each group of the weight spans the 16 codes exactly, so packing loses nothing. */
function packedProduct([m, k, n]: number[]) {
  const code: Sampler = (random, index) => [0, 15][index % 32] ?? integers(0, 15)(random, index);
  return {
    inputs: [scaled(TINY, [m, k]), input('bfloat16', [n, k], times(HUGE, code))],
    run: ([x, weight]: Tensor[]) => quantizedMatmul(x, quantize(weight)),
    expected: ([x, weight]: Tensor[]) => [x.matmul(weight.transpose())],
    accuracy: 'sum' as const,
    magnitude: 4 * 15 * k,
  };
}
