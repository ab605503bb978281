import { formatShape, sizeOf } from '../data/shape.js';
import type { CustomKernel, Kernel, MatmulKernel, PrimitiveKernel } from './kernel.js';
import type { Kind } from './kinds.js';
import { mergeLoops, withLoops } from './loops.js';

/** With fewer rows than this, a product spends its time reading the right factor, if that is larger than a cache. */
const ENOUGH_ROWS = 64;
const SMALL_FACTOR = 2 ** 14;

/** A batch that shares its right factor folds into m, which makes one large product of many small ones. */
function mergeProduct(kernel: MatmulKernel): MatmulKernel {
  const merged = mergeLoops(kernel, 0, kernel.shape.length - 2);
  const m = merged.shape.length - 3;
  if (merged.inputs.find(({ name }) => name === 'right')?.strides[m] === 0) return merged;
  // m was 1 and vanished, leaving a batch loop in its place.
  return withLoops(merged, merged.shape.toSpliced(m + 1, 0, 1), ({ strides }) => ({
    strides: strides.toSpliced(m + 1, 0, 0),
  }));
}

/** The kinds that every backend runs, and custom kernels, which bring their own code. */
export const PRIMITIVES: {
  readonly [Name in (PrimitiveKernel | CustomKernel)['kind']]: Kind<Extract<Kernel, { kind: Name }>>;
} = {
  map: { name: 'map', loops: [], inputs: [], outputs: ['y'], formulas: ['body'] },
  reduce: {
    name: 'reduce',
    loops: ['reduced'],
    inputs: [],
    outputs: ['y'],
    formulas: ['prologue', 'epilogue'],
    merge(kernel) {
      const kept = kernel.shape.length - kernel.reducedAxes;
      const merged = mergeLoops(kernel, kept, kernel.shape.length);
      return { ...mergeLoops(merged, 0, kept), reducedAxes: merged.shape.length - kept };
    },
    print: ({ reduction, shape, reducedAxes }, [element]) =>
      `${reduction}(${element}) over ${formatShape(shape.slice(shape.length - reducedAxes))}`,
  },
  matmul: {
    name: 'matmul',
    loops: ['m', 'n', 'k'],
    inputs: ['left', 'right'],
    outputs: ['y'],
    isProduct: true,
    merge: mergeProduct,
    isSlowedBy(before, after) {
      // An epilogue that tells the items of a batch apart keeps them from becoming one tall product.
      const [had, has] = [before, after].map((kernel) => mergeProduct(kernel).shape.at(-3) as number);
      return sizeOf(before.shape.slice(-2)) > SMALL_FACTOR && has < Math.min(had, ENOUGH_ROWS);
    },
    print: (_, [left, right]) => `${left} @ ${right}`,
  },
  scan: { name: 'scan', loops: ['row'], inputs: ['x'], outputs: ['y'] },
  sort: { name: 'sort', loops: ['row'], inputs: ['x'], outputs: ['y'] },
  gather: { name: 'gather', loops: [], inputs: ['table', 'indices'], outputs: ['y'], excludes: ['prologue'] },
  scatter: { name: 'scatter', loops: [], inputs: ['updates', 'indices'], outputs: ['y'], excludes: ['epilogue'] },
  custom: {
    name: 'custom',
    loops: [],
    inputs: [],
    outputs: [],
    excludes: ['prologue', 'epilogue'],
    merge: (kernel) => kernel,
    print: ({ name }, args) => `${name}(${args.join(', ')})`,
  },
};
