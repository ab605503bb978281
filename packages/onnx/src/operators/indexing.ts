import { nonzero, type Slice } from '@tensorloom/core';
import { int } from '../definition/attributes.js';
import { type OperatorTable, operator } from '../definition/operator.js';

export const INDEXING: OperatorTable = {
  Gather: operator({
    inputs: ['tensor', 'tensor'],
    attributes: { axis: int(0) },
    run: ([x, indices], { axis }) => x.take(indices, axis),
  }),
  Slice: operator({
    inputs: ['tensor', 'numbers', 'numbers', 'numbers?', 'numbers?'],
    formerAttributes: { starts: 1, ends: 2, axes: 3 },
    run([x, starts, ends, axes, steps]) {
      const parts = starts.reduce<Slice[]>(
        (parts, start, i) => parts.with(axes?.[i] ?? i, [start, ends[i], steps?.[i] ?? 1]),
        x.shape.map(() => null),
      );
      return x.slice(...parts);
    },
  }),
  NonZero: operator({
    inputs: ['tensor'],
    yields: 'int64',
    isAsync: true,
    async run([x]) {
      const places = await nonzero(x);
      const byAxis = places.transpose();
      places.dispose();
      return byAxis;
    },
  }),
};
