import { compile, DTYPES, type DType, type Shape, type Tensor, type Variable, variable } from '@tensorloom/core';
import { borrow } from '../harness/borrow.js';
import { type Case, comparison } from '../harness/case.js';
import { input, vector } from '../harness/inputs.js';
import type { Trial } from '../harness/trial.js';
import { small } from '../harness/values.js';

export function* stateCases(): Iterable<Case> {
  for (const dtype of DTYPES) {
    yield comparison('write', dtype, 'at-a-number', [
      ...[0, 1, 2, 3, -5].map((start) => written(dtype, [13], [5], 0, start)),
      written(dtype, [301, 3], [301, 1], 1, 1),
      written(dtype, [2, 9, 8], [2, 2, 8], 1, 3),
    ]);
    yield comparison('write', dtype, 'at-a-tensor', [
      ...[0, 1, 3, -5, 11, 13, -15].map((start) => written(dtype, [13], [5], 0, [start])),
      ...[1, -1, 3, -4].map((start) => written(dtype, [301, 3], [301, 1], 1, [start])),
      written(dtype, [2, 9, 8], [2, 2, 8], 1, [3]),
    ]);
    yield comparison('assign', dtype, 'earlier-views', {
      inputs: [input(dtype, [5, 7]), input(dtype, [5, 7])],
      run: ([first, second]) =>
        withVariable(first, (state) => {
          const before = state.slice([1]);
          state.assign(second.flip());
          const between = state.slice();
          state.write(state.slice([0, 2]), { start: 1 });
          return [before, between];
        }),
    });
  }
  yield comparison('write', 'float32', 'compiled-cache', {
    inputs: [
      input('float32', [2, 9, 4], small('float32')),
      input('float32', [2, 7, 4], small('float32')),
      input('int32', [], [1]),
    ],
    run: ([empty, rows, first]) =>
      withVariable(empty, (cache) =>
        withVariable(first, (length) => {
          const append = compile((row: Tensor) => {
            cache.write(row, { axis: 1, start: length });
            length.assign(length.add(1));
            return cache.sum();
          });
          return borrow(append, () => rows.split(1, 1).map((row) => append(row)));
        }),
      ),
  });
}

/** Gives what `use` does, and then the variable's last contents. It starts as a copy, so that writes are in place. */
function withVariable(initial: Tensor, use: (state: Variable) => Tensor[]): Tensor[] {
  return borrow(borrow(initial.maximum(initial), variable), (state) => [...use(state), state.slice()]);
}

/** A start in a list goes to the device as a tensor. */
function written(dtype: DType, shape: Shape, part: Shape, axis: number, start: number | [number]): Trial {
  const isNumber = typeof start === 'number';
  return {
    label: `axis ${axis}, start ${start}`,
    inputs: [input(dtype, shape), input(dtype, part), ...(isNumber ? [] : [vector('int32', start)])],
    run: ([initial, part, at]) =>
      withVariable(initial, (state) => {
        state.write(part, { axis, start: isNumber ? start : at, outOfRange: 'ignore' });
        return [];
      }),
  };
}
