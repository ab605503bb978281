import { sizeOf } from '../../data/shape.js';
import type { QuantizedGatherKernel } from '../../kernel/fused-kernels.js';
import { scope } from '../../tensor/scope.js';
import { blankValue } from '../../tensor/storage.js';
import { Tensor } from '../../tensor/tensor.js';
import { checkIndices, take, UNCHECKED } from '../indexing.js';
import { checkPacked, dequantize, mapPacked, type Packed, type PackedWeight } from '../packed.js';
import { reshape } from '../view.js';
import { defineFused } from './run.js';

const OP = 'quantizedGather';

/**
 * The rows of `dequantize(packed)` that `indices` pick, with no others unpacked. An index out of range is the caller's to
 * check: it gives a row of NaN.
 */
export function quantizedGather(packed: Packed, indices: Tensor): Tensor {
  const [, ...rowLoops] = checkPacked(OP, packed);
  return scope(() => {
    const list = reshape(new Tensor(checkIndices(OP, indices, packed.codes)), [indices.size]);
    const [rows] = packed.ranges ? runGather({ packed, list, rowLoops }) : [unpackRows(packed, list)];
    return reshape(rows, [...indices.shape, sizeOf(rowLoops)]);
  });
}

interface Lookup {
  readonly packed: PackedWeight;
  /** The indices, along one axis. */
  readonly list: Tensor;
  /** The groups in a row of the weight, the words in a group, and the codes in a word. */
  readonly rowLoops: readonly number[];
}

const runGather = /* @__PURE__ */ defineFused<QuantizedGatherKernel, Lookup>({
  name: 'quantizedGather',
  loops: ['indices', 'rows', 'groups', 'words', 'slots', 'ends'],
  inputs: ['indices', 'codes', 'ranges'],
  outputs: ['y'],
  excludes: ['prologue', 'epilogue'],
  merge: (kernel) => kernel,
  folds: { indices: ['codes', 'ranges'] },
  print: (_, [indices, codes, ranges]) => `gather(dequantize(${codes}, ${ranges}), ${indices})`,
  layOut({ packed: { codes, ranges }, list, rowLoops }) {
    const [, words, slots] = rowLoops;
    const overLoops: Record<string, (...strides: number[]) => number[]> = {
      indices: (index) => [index, 0, 0, 0, 0, 0],
      codes: (row, word) => [0, row, word * words, word, 0, 0],
      ranges: (row, group, end) => [0, row, group, 0, 0, end],
      y: (index, step) => [index, 0, step * words * slots, step * slots, step, 0],
    };
    return {
      settings: {},
      loops: {
        shape: [list.size, codes.shape[0], ...rowLoops, 2],
        positions: [{ strides: [0, 1, 0, 0, 0, 0], offset: 0 }],
        place: ({ strides, offset }, name = 'y') => ({ strides: overLoops[name](...strides), offset }),
      },
      inputs: { indices: list.value, codes: codes.value, ranges: ranges.value },
      outputs: { y: blankValue(list.device, ranges.dtype, [list.size, sizeOf(rowLoops)]) },
    };
  },
  decompose: ({ packed, list }) => [unpackRows(packed, list)],
});

/** The chosen rows of a packed weight are a packed weight themselves. */
function unpackRows(packed: Packed, list: Tensor): Tensor {
  return dequantize(mapPacked(packed, (part) => take(part, list, 0, UNCHECKED)));
}
