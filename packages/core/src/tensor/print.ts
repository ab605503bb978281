import { type DType, isFloat, isNarrowFloat } from '../data/dtype.js';
import { messageOf } from '../data/errors.js';
import { decode } from '../data/host-array.js';
import { formatShape, range, sizeOf } from '../data/shape.js';
import { readBytesSync } from './read.js';
import { type Value, viewOf } from './storage.js';

/** Larger tensors show only the ends of each axis. */
const PRINTED_WHOLE = 200;
const EDGE = 3;
/** Even so, a tensor with many axes may have too many ends to show. */
const PRINTED_AT_MOST = 2000;

/** A tensor's dtype, shape and device, and its values if they can be read without waiting. */
export function printTensor(title: string, value: Value, disposed: boolean): string {
  const { device, dtype, trace } = value.storage;
  const header = `${title} ${dtype} ${formatShape(value.shape)} on ${device.name}`;
  if (disposed) return `${header} (disposed)`;
  if (trace) return `${header} (traced)`;
  if (!device.backend.readSync || device.loss || sizeOf(value.shape) === 0) return header;

  const isCut = value.shape.map((length) => sizeOf(value.shape) > PRINTED_WHOLE && length > 2 * EDGE);
  const shown = value.shape.map((length, axis) => (isCut[axis] ? 2 * EDGE : length));
  if (sizeOf(shown) > PRINTED_AT_MOST) return header;
  let cells: string[];
  try {
    for (const flag of value.storage.verdict?.flags ?? []) flag.verifySync();
    cells = [...decode(readBytesSync(endsOf(value, isCut)), dtype)].map((cell) => formatCell(cell, dtype));
  } catch (error) {
    return `${header} (unreadable: ${messageOf(error)})`;
  }
  const width = Math.max(...cells.map((cell) => cell.length));

  let next = 0;
  const printAxis = (axis: number): string => {
    if (axis === shown.length) return cells[next++].padStart(width);
    const items = range(shown[axis]).map(() => printAxis(axis + 1));
    if (isCut[axis]) items.splice(EDGE, 0, '...');
    const axesBelow = shown.length - 1 - axis;
    return `[${items.join(axesBelow === 0 ? ', ' : `,${'\n'.repeat(axesBelow)}${' '.repeat(axis + 1)}`)}]`;
  };
  return `${header}\n${printAxis(0)}`;
}

/** A view in which each cut axis becomes two: which end, and the place within that end. */
function endsOf({ storage, shape, strides, offset }: Value, isCut: boolean[]): Value {
  return viewOf(storage, {
    shape: shape.flatMap((length, axis) => (isCut[axis] ? [2, EDGE] : [length])),
    strides: strides.flatMap((stride, axis) => (isCut[axis] ? [(shape[axis] - EDGE) * stride, stride] : [stride])),
    offset,
  });
}

function formatCell(cell: number, dtype: DType): string {
  if (dtype === 'bool') return String(cell !== 0);
  if (!isFloat(dtype) || Number.isSafeInteger(cell)) return String(cell);
  return String(Number(cell.toPrecision(isNarrowFloat(dtype) ? 4 : 6)));
}
