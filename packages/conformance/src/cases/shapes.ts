import { concat, DTYPES, type DType, stack, type Tensor } from '@tensorloom/core';
import { isFloat } from '@tensorloom/core/backend';
import { type Case, comparison } from '../harness/case.js';
import { input, type Layout, VIEWS } from '../harness/inputs.js';
import type { Trial } from '../harness/trial.js';
import { mixture, oneOf, specials, typical } from '../harness/values.js';

/** Each takes a tensor of shape [3, 5, 7]. */
const REARRANGEMENTS: Record<string, (x: Tensor) => Tensor[]> = {
  reshape: (x) => [x.reshape([-1, 21]), x.transpose().reshape([-1])],
  permute: (x) => [x.permute([2, 0, 1])],
  transpose: (x) => [x.transpose(), x.transpose(0, 2)],
  squeeze: (x) => [x.slice(null, [1, 2]).squeeze()],
  unsqueeze: (x) => [x.unsqueeze(1)],
  broadcastTo: (x) => [x.slice(null, [1, 2]).broadcastTo([2, 3, 4, 7])],
  flip: (x) => [x.flip(1), x.flip([0, 2])],
  tile: (x) => [x.tile([2, 1, 3])],
  slice: (x) => [x.slice(1), x.slice(-1, 2, 3), x.slice(null, [4, 0, -2], [1, 6]), x.slice([2, 2])],
  split: (x) => x.split([1, 4, 2], -1),
  chunk: (x) => x.chunk(2, 1),
  tril: (x) => [x.tril(), x.tril(2), x.tril(-9)],
  triu: (x) => [x.triu(), x.triu(-1), x.triu(9)],
};

export function* shapeCases(): Iterable<Case> {
  for (const dtype of DTYPES) {
    for (const [op, run] of Object.entries(REARRANGEMENTS)) {
      yield comparison(op, dtype, 'values', { inputs: [edgy(dtype, [3, 5, 7])], run: ([x]) => run(x) });
    }
    yield* joins(dtype);
  }
  for (const dtype of ['uint8', 'float16', 'float32'] as const) {
    const trials = VIEWS.map(
      (layout): Trial => ({
        inputs: [edgy(dtype, [4, 5], layout), edgy(dtype, [4, 8], layout)],
        run: (pieces) => concat(pieces, 1),
      }),
    );
    yield comparison('concat', dtype, 'views', trials);
  }
  yield comparison('concat', 'float32', 'promotion', {
    inputs: [edgy('bool', [3, 3]), edgy('float16', [3, 2]), edgy('float32', [3, 1]), edgy('uint8', [3, 5])],
    run: (pieces) => concat(pieces, 1),
  });
}

function edgy(dtype: DType, shape: number[], layout?: Layout) {
  return input(dtype, shape, mixture(typical(dtype), typical(dtype), oneOf(specials(dtype))), layout);
}

/** These write through views. In a packed dtype, pieces meet inside words, which several writers then share. */
function* joins(dtype: DType): Iterable<Case> {
  const joined = (axis: number, shapes: number[][]): Trial => ({
    label: `axis ${axis}`,
    inputs: shapes.map((shape) => edgy(dtype, shape)),
    run: (pieces) => concat(pieces, axis),
  });
  yield comparison('concat', dtype, 'values', [
    joined(0, [[1], [2], [0], [3], [4], [5], [257], [1], [8]]),
    joined(1, [
      [301, 1],
      [301, 3],
      [301, 1],
    ]),
    joined(1, [
      [2, 4, 8],
      [2, 0, 8],
      [2, 1, 8],
    ]),
    joined(0, [
      [0, 3],
      [0, 3],
    ]),
  ]);
  yield comparison('stack', dtype, 'values', {
    inputs: [0, 1, 2].map(() => edgy(dtype, [33, 31])),
    run: (layers) => [stack(layers), stack(layers, -1)],
  });
  yield comparison('pad', dtype, 'values', {
    inputs: [edgy(dtype, [37, 5])],
    run: ([x]) => [
      x.pad(
        [
          [1, 2],
          [3, 1],
        ],
        isFloat(dtype) ? -Infinity : 1,
      ),
      x.pad([
        [0, 0],
        [-1, 3],
      ]),
      x.slice([0, 0]).pad([[1, 1]], 1),
    ],
  });
}
