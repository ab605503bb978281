import { ArgumentError, ShapeError, stopGradient, type Tensor, where } from '@tensorloom/core';
import { checkRules, describe, formatShape, RULES, type Rule, range } from '@tensorloom/core/toolkit';
import { differentiableSvd } from './linear/svd.js';
import { checkAxis, checkTensor, inFullPrecision } from './operation.js';

/** Options of `norm`. */
export interface NormOptions {
  /**
   * For vectors any number, with ±Infinity for the extreme magnitudes and 0 for the count of non-zeros. For matrices `'fro'`,
   * `'nuc'`, ±1, ±2 or ±Infinity. By default the root of the sum of squares.
   */
  readonly ord?: number | 'fro' | 'nuc';
  /** One axis for vectors, or two for matrices. By default all, of which an `ord` allows two at most. */
  readonly axis?: number | readonly number[] | null;
  readonly keepDims?: boolean;
}

const ORDER: Rule = [
  "a number, 'fro' or 'nuc'",
  (value) => value === 'fro' || value === 'nuc' || (typeof value === 'number' && !Number.isNaN(value)),
];
const KEEP = { keepDims: true };

/** The norm of vectors or of matrices, as `torch.linalg.norm`. Its powers neither overflow nor underflow, and its gradient at 0 is 0. */
export function norm(x: Tensor, options: NormOptions = {}): Tensor {
  checkTensor('norm', x);
  checkRules('norm', options, { ord: ORDER, axis: ['an axis or a list', () => true], keepDims: RULES.flag });
  const { ord, axis = null, keepDims = false } = options;
  const axes = axis === null ? range(x.ndim) : [axis].flat().map((each) => checkAxis('norm', each, x));
  const mayHaveAnyAxes = axis === null && ord === undefined;
  if (!mayHaveAnyAxes && (axes.length < 1 || axes.length > 2 || axes[0] === axes[1])) {
    throw new ShapeError(`norm: expected one axis or two of shape ${formatShape(x.shape)}, not [${axes.join(', ')}]`);
  }
  return inFullPrecision([x], (x) => {
    const kept = normOver(x, axes, ord);
    return keepDims ? kept : kept.squeeze(axes);
  });
}

function normOver(x: Tensor, axes: number[], ord: NormOptions['ord']): Tensor {
  if (ord === undefined) return vectorNorm(x, axes, 2);
  if (axes.length === 1) {
    if (typeof ord === 'number') return vectorNorm(x, axes, ord);
    throw new ArgumentError(`norm: ${describe(ord)} is a norm of matrices, so it needs two axes`);
  }
  if (ord === 'fro') return vectorNorm(x, axes, 2);
  const [rows, columns] = axes;
  const extreme = ord === 'nuc' ? 1 : ord * Infinity;
  if (ord === 1 || ord === -1) return vectorNorm(vectorNorm(x, [rows], 1), [columns], extreme);
  if (ord === Infinity || ord === -Infinity) return vectorNorm(vectorNorm(x, [columns], 1), [rows], extreme);
  if (ord !== 'nuc' && ord !== 2 && ord !== -2) {
    throw new ArgumentError(`norm: the ord of a matrix is 'fro', 'nuc', ±1, ±2 or ±Infinity, not ${ord}`);
  }
  const { s: values } = differentiableSvd(
    'norm',
    x.permute([...range(x.ndim).filter((axis) => !axes.includes(axis)), ...axes]),
  );
  const shape = x.shape.map((length, axis) => (axes.includes(axis) ? 1 : length));
  return vectorNorm(values, [values.ndim - 1], extreme).reshape(shape);
}

function vectorNorm(x: Tensor, axes: number[], p: number): Tensor {
  const isEmpty = axes.some((axis) => x.shape[axis] === 0);
  if (isEmpty && p < 0) throw new ShapeError(`norm: shape ${formatShape(x.shape)} has no element to be the smallest`);
  if (p === 0) return x.notEqual(0).sum(axes, KEEP).cast(x.dtype);
  const magnitudes = x.abs();
  if (p === 1 || isEmpty) return magnitudes.sum(axes, KEEP);
  const extreme = p > 0 ? magnitudes.max(axes, KEEP) : magnitudes.min(axes, KEEP);
  if (!Number.isFinite(p)) return extreme;

  // The extreme decides the norm if it is 0, infinite or NaN. Otherwise it is the unit in which the powers stay in range.
  const isOrdinary = extreme.greater(0).logicalAnd(extreme.isFinite());
  const unit = where(isOrdinary, stopGradient(extreme), 1);
  // Zeros are kept from the powers whose slope is infinite there.
  const isZero = x.equal(0);
  const powers = p === 2 ? x.div(unit).square() : where(isZero, 0, where(isZero, unit, magnitudes).div(unit).pow(p));
  const sum = where(isOrdinary, powers.sum(axes, KEEP), 1);
  return where(isOrdinary, (p === 2 ? sum.sqrt() : sum.pow(1 / p)).mul(unit), stopGradient(extreme));
}
