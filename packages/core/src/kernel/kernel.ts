import { type DType, type ScalarType, scalarTypeOf } from '../data/dtype.js';
import type { Addressing } from '../data/layout.js';
import type { Shape } from '../data/shape.js';
import type { Expression } from './expression.js';
import type { FusedKernel } from './fused-kernels.js';
import type { BundleKernel, ProjectionKernel } from './projection.js';

/** A buffer as a kernel sees it: its element type, and which element belongs to each step of the loops. */
export interface Operand extends Addressing {
  readonly dtype: DType;
  /** What it is to the kernel's kind. Those that only a formula reads or stores have no name, and come last. */
  readonly name?: string;
}

/** The fields in which a kernel may have a formula. */
export type FormulaName = 'prologue' | 'body' | 'epilogue';

/** A further output, which takes the value of one node of a formula wherever that formula is evaluated. */
export interface SideOutput {
  /** Its place among the kernel's outputs. */
  readonly output: number;
  readonly formula: FormulaName;
  readonly node: number;
}

/**
 * Every kernel is a nest of loops. `shape` gives their lengths, outermost first and none of them zero, and each
 * operand has one stride per loop: zero for a loop that it does not depend on. Views and broadcasting are nothing but
 * strides. Kernels are plain data, so they can be cache keys and cross into a worker.
 */
export interface LoopNest {
  readonly shape: Shape;
  readonly inputs: readonly Operand[];
  readonly outputs: readonly Operand[];
  /** Counters that expressions can read: addresses with no buffer behind them. */
  readonly positions?: readonly Addressing[];
  /** The output's buffer holds values that must survive wherever the kernel does not write. */
  readonly inPlace?: boolean;
  /** A formula before the kernel. It gives the elements of the kind's first input, which is then left out. */
  readonly prologue?: Expression;
  /** A formula after the kernel. Its accumulator is an element of the first output, and its result is stored instead. */
  readonly epilogue?: Expression;
  readonly sideOutputs?: readonly SideOutput[];
}

/** `output = body(inputs)` at every step. */
export interface MapKernel extends LoopNest {
  readonly kind: 'map';
  readonly body: Expression;
}

/** NaN passes through `max` and `min`, and wins `argMax` and `argMin`, whose ties go to the lowest index. */
export type Reduction = 'sum' | 'prod' | 'max' | 'min' | 'argMax' | 'argMin';

/**
 * `output = epilogue(reduction of prologue(inputs) over the last reducedAxes loops)`.
 * An arg-reduction yields the step's row-major index within those loops, as an int32.
 */
export interface ReduceKernel extends LoopNest {
  readonly kind: 'reduce';
  readonly reduction: Reduction;
  readonly reducedAxes: number;
  readonly prologue: Expression;
  readonly epilogue: Expression;
}

/** Loops `[...batch, m, n, k]`: `output = epilogue(Σ over k of left · right)`, summed in `type` or wider. */
export interface MatmulKernel extends LoopNest {
  readonly kind: 'matmul';
  readonly type: ScalarType;
  readonly epilogue: Expression;
}

/** The running sum of the input along the last loop. */
export interface ScanKernel extends LoopNest {
  readonly kind: 'scan';
}

/** The int32 indices that put the input in order along the last loop. Stable, with NaN as the largest value. */
export interface SortKernel extends LoopNest {
  readonly kind: 'sort';
  readonly descending: boolean;
}

/** An axis that the int32 values of `indices` pick from. A negative index counts from its end. */
export interface IndexedAxis {
  readonly length: number;
  readonly stride: number;
}

/** Copies the `table`, moved along `indexed`, to the output. An index out of range gives NaN, or 0 for integers. */
export interface GatherKernel extends LoopNest {
  readonly kind: 'gather';
  readonly indexed: IndexedAxis;
}

/**
 * Writes the `updates` to the output, moved along `indexed`. An index out of range writes nothing. `'add'` may hit an
 * element many times and only comes with dtypes of four bytes or more; `'replace'` hits each at most once.
 */
export interface ScatterKernel extends LoopNest {
  readonly kind: 'scatter';
  readonly indexed: IndexedAxis;
  readonly combine: 'add' | 'replace';
}

/** The kernels that every backend runs. */
export type PrimitiveKernel =
  MapKernel | ReduceKernel | MatmulKernel | ScanKernel | SortKernel | GatherKernel | ScatterKernel;

/** A kernel made with `defineKernel`. It has no loops: its operands are dense, and `code` says the rest. */
export interface CustomKernel extends LoopNest {
  readonly kind: 'custom';
  readonly name: string;
  /** Tells apart definitions whose `code` is not plain data. */
  readonly id: number;
  readonly inputShapes: readonly Shape[];
  readonly outputShapes: readonly Shape[];
  /** The names of the launch's scalars. */
  readonly paramNames: readonly string[];
  /** What the backend's own `KernelImplementation` returned from `specialize`. */
  readonly code: unknown;
}

/** One unit of work for a backend. */
export type Kernel = PrimitiveKernel | FusedKernel | ProjectionKernel | BundleKernel | CustomKernel;

/** The kernel that copies one dense buffer to another. */
export function copyKernel(dtype: DType, length: number): MapKernel {
  const operand: Operand = { dtype, strides: [1], offset: 0 };
  const body: Expression = [{ op: 'input', type: scalarTypeOf(dtype), index: 0 }];
  return { kind: 'map', shape: [length], inputs: [operand], outputs: [operand], body };
}

/** How a kernel sees some storage through an addressing over the kernel's loops. */
export function operandOf(
  { dtype }: { readonly dtype: DType },
  { strides, offset }: Addressing,
  name?: string,
): Operand {
  return name ? { dtype, strides, offset, name } : { dtype, strides, offset };
}
