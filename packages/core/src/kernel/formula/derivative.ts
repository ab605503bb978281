import { isFloat } from '../../data/dtype.js';
import type { Value } from '../../tensor/storage.js';
import type { ScalarOp } from '../expression.js';
import type { Reduction } from '../kernel.js';
import { partsOf, type Term } from './term.js';

/** Given the cotangent `g` of the result `y`, the cotangent of each argument. */
type Derivative = (g: Term, y: Term, a: Term, b: Term, c: Term) => (Term | undefined)[];

const TWO_OVER_ROOT_PI = 1.1283791670955126;

/** Ops that are missing here are flat, or give no float. */
const RULES: Partial<Record<ScalarOp, Derivative>> = {
  neg: (g) => [g.neg()],
  abs: (g, _, a) => [g.mul(signOf(a))],
  sqrt: (g, y) => [g.div(y.add(y))],
  exp: (g, y) => [g.mul(y)],
  expm1: (g, _, a) => [g.mul(a.exp())],
  log: (g, _, a) => [g.div(a)],
  log1p: (g, _, a) => [g.div(a.add(1))],
  log2: (g, _, a) => [g.div(a).mul(Math.LOG2E)],
  sin: (g, _, a) => [g.mul(a.apply('cos'))],
  cos: (g, _, a) => [g.mul(a.apply('sin')).neg()],
  tanh: (g, y) => [g.mul(y.like(1).sub(y.square()))],
  erf: (g, _, a) => [g.mul(a.square().neg().exp().mul(TWO_OVER_ROOT_PI))],
  erfc: (g, _, a) => [g.mul(a.square().neg().exp().mul(-TWO_OVER_ROOT_PI))],
  roundToHalf: (g) => [g],
  roundToBfloat: (g) => [g],
  cast: (g, _, a) => [isFloat(a.type) ? g.cast(a.type) : undefined],
  add: (g) => [g, g],
  sub: (g) => [g, g.neg()],
  mul: (g, _, a, b) => [g.mul(b), g.mul(a)],
  div: (g, y, _, b) => [g.div(b), g.mul(y).div(b).neg()],
  // The general formulas give 0 · ∞ at a zero exponent and at a zero base, where the limit is 0.
  pow: (g, y, a, b) => [
    g.mul(b.mul(a.apply('pow', b.sub(1))).unless(b.equal(0), 0)),
    g.mul(y.mul(a.log()).unless(a.equal(0).and(b.greaterEqual(0)), 0)),
  ],
  atan2: (g, _, a, b) => {
    const squaredRadius = a.square().add(b.square());
    const scaled = g.div(squaredRadius).unless(squaredRadius.equal(0), 0);
    return [scaled.mul(b), scaled.mul(a).neg()];
  },
  minimum: (g, _, a, b) => [unlessLost(g, a, b, b.less(a)), unlessLost(g, a, b, a.less(b))],
  maximum: (g, _, a, b) => [unlessLost(g, a, b, a.less(b)), unlessLost(g, a, b, b.less(a))],
  remainder: (g, _, a, b) => [g, g.mul(a.apply('floorDiv', b)).neg()],
  where: (g, _, condition) => [undefined, g.when(condition, 0), g.unless(condition, 0)],
};

/** One side's part of the cotangent of a minimum or maximum: none if it lost, half on a tie. */
function unlessLost(g: Term, a: Term, b: Term, lost: Term): Term {
  return g.unless(a.equal(b), g.mul(0.5)).unless(lost, 0);
}

/** -1, 0 or 1. As in PyTorch, the sign of NaN is 0. */
export function signOf(x: Term): Term {
  return x.greater(0).cast(x.type).sub(x.less(0).cast(x.type));
}

/** Differentiates a formula in reverse: given the cotangent of `root`, a formula for that of each value it loads. */
export function cotangentsOf(root: Term, cotangent: Term): Map<Value, Term> {
  const byTerm = new Map([[root, cotangent]]);
  const byValue = new Map<Value, Term>();
  const accumulate = <Key>(sums: Map<Key, Term>, key: Key, part: Term | undefined) => {
    if (part) sums.set(key, sums.get(key)?.add(part) ?? part);
  };
  for (const term of [...partsOf(root)].reverse()) {
    const { node, args } = term;
    const g = byTerm.get(term);
    if (!g || !isFloat(term.type)) continue;
    if (node.op === 'input') accumulate(byValue, node.value, g);
    const parts =
      node.op === 'differentiateAs'
        ? [undefined, ...node.slopes().map((slope) => g.mul(slope))]
        : RULES[node.op as ScalarOp]?.(g, term, args[0], args[1], args[2]);
    for (const [index, part] of parts?.entries() ?? []) accumulate(byTerm, args[index], part);
  }
  return byValue;
}

/** The cotangent of each element `x` of a reduction, from that of its result `y`. `reduced` reduces a formula over the same axes. */
export function cotangentOfReduced(
  reduction: Reduction,
  g: Term,
  y: Term,
  x: Term,
  reduced: (how: Reduction, term: Term) => Term,
): Term {
  if (reduction === 'sum') return g;
  if (reduction === 'prod') {
    // The product of the others, found without dividing by zero.
    const isZero = x.equal(0);
    const nonZero = x.unless(isZero, 1);
    const otherZeros = reduced('sum', isZero.cast(x.type)).sub(isZero.cast(x.type));
    // A single other zero stays in the product as itself, so that a second derivative can see it.
    const otherZero = reduced('sum', x.when(isZero, 0)).sub(x.when(isZero, 0));
    const zeroFactor = otherZero.when(otherZeros.equal(1), otherZeros.equal(0).cast(x.type));
    return g.mul(reduced('prod', nonZero).div(nonZero)).mul(zeroFactor);
  }
  const isExtreme = x.equal(y).or(x.isNan());
  return g.div(reduced('sum', isExtreme.cast(x.type))).when(isExtreme, 0);
}
