import { ArgumentError, concat, full, stack, type Tensor } from '@tensorloom/core';
import { elementType, flag, int } from '../definition/attributes.js';
import { type OperatorTable, operator } from '../definition/operator.js';

/** A position that may count from the end. With `isGap` it may be the end itself. */
function placeIn({ length }: readonly Tensor[], position: number, isGap = false): number {
  if (position >= -length && position < length + Number(isGap)) return position < 0 ? position + length : position;
  throw new ArgumentError(`there is no position ${position} in a sequence of ${length}`);
}

export const SEQUENCES: OperatorTable = {
  SequenceEmpty: operator({
    inputs: [],
    attributes: { dtype: elementType('float32') },
    yields: ({ dtype }) => dtype,
    run: () => [[]],
  }),
  SequenceConstruct: operator({ inputs: ['...tensor'], run: ([items]) => [items] }),
  SequenceLength: operator({
    inputs: ['sequence'],
    yields: 'int64',
    run: ([items], _, { device }) => full([], items.length, { dtype: 'int32', device }),
  }),
  SequenceAt: operator({ inputs: ['sequence', 'number'], run: ([items, position]) => items[placeIn(items, position)] }),
  SequenceInsert: operator({
    inputs: ['sequence', 'tensor', 'number?'],
    run: ([items, x, position = items.length]) => [items.toSpliced(placeIn(items, position, true), 0, x)],
  }),
  SequenceErase: operator({
    inputs: ['sequence', 'number?'],
    run: ([items, position = -1]) => [items.toSpliced(placeIn(items, position), 1)],
  }),
  SplitToSequence: operator({
    inputs: ['tensor', 'numbers?'],
    attributes: { axis: int(0), keepdims: flag(true) },
    run([x, sizes], { axis, keepdims }) {
      // A list of one size is the whole axis, so it means the same as that size alone.
      if (sizes) return [x.split(sizes.length === 1 ? sizes[0] : sizes, axis)];
      return [x.split(1, axis).map((part) => (keepdims ? part : part.squeeze(axis)))];
    },
  }),
  ConcatFromSequence: operator({
    inputs: ['sequence'],
    attributes: { axis: int(), new_axis: flag(false) },
    run: ([items], { axis, new_axis }) => (new_axis ? stack : concat)(items, axis),
  }),
  OptionalHasElement: operator({
    inputs: ['shape?'],
    yields: 'bool',
    run: ([x], _, { device }) => full([], x !== undefined, { dtype: 'bool', device }),
  }),
  OptionalGetElement: operator({ inputs: ['tensor'], run: ([x]) => x }),
};
