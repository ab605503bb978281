import { concat, tensor } from '@tensorloom/core';
import { flag, int } from '../definition/attributes.js';
import { type OperatorTable, operator } from '../definition/operator.js';

export const SHAPES: OperatorTable = {
  Shape: operator({
    inputs: ['shape'],
    attributes: { start: int(0), end: int(Infinity) },
    yields: 'int64',
    run: ([{ shape }], { start, end }, { device }) => tensor(Int32Array.from(shape.slice(start, end)), { device }),
  }),
  Reshape: operator({
    inputs: ['tensor', 'numbers'],
    attributes: { allowzero: flag(false) },
    run: ([x, shape], { allowzero }) =>
      x.reshape(shape.map((length, axis) => (length === 0 && !allowzero ? x.shape[axis] : length))),
  }),
  Unsqueeze: operator({
    inputs: ['tensor', 'numbers'],
    formerAttributes: { axes: 1 },
    run: ([x, axes]) =>
      axes
        .map((axis) => (axis < 0 ? axis + x.ndim + axes.length : axis))
        .sort((a, b) => a - b)
        .reduce((y, axis) => y.unsqueeze(axis), x),
  }),
  Concat: operator({
    inputs: ['...tensor'],
    attributes: { axis: int() },
    run: ([parts], { axis }) => concat(parts, axis),
  }),
};
