import type { ScalarType } from '../../data/dtype.js';
import { constant, load, type Term } from '../../kernel/formula/term.js';
import { scope } from '../../tensor/scope.js';
import { isTracked, recordGradient } from '../../tensor/tape.js';
import { Tensor } from '../../tensor/tensor.js';
import { evaluate, sumToMatch } from '../evaluate.js';
import { multiply } from '../matmul.js';
import { narrow, stopGradient, transpose } from '../view.js';

// Attention's two matrix products, which leave out the pairs that are hidden. A weight of zero would not do that, since zero
// times NaN is NaN. The gradient of each is made of the two again, so derivatives of every order leave them out too.

const OP = 'attention';

/** Bools that broadcast to `[..., rows, others]`: whether a row sees another. Without them it sees all. */
export type Sight = Tensor | undefined;

/** `term`, with `hidden` for the pairs that are not in sight. */
export function ifSeen(term: Term, sight: Sight, hidden = 0): Term {
  return sight ? term.when(load(sight.value), hidden) : term;
}

/** The same pairs, from the side of the others. */
export function reversed(sight: Sight): Sight {
  return sight && transpose(sight);
}

/** `x` with zeros in place of NaN and the infinities. */
export function finitePart(x: Tensor): Tensor {
  const element = load(x.value);
  return evaluate(OP, element.when(element.isFinite(), 0), x.dtype);
}

/** rows · othersᵀ. A hidden pair may give anything, so the result must be read through `ifSeen`. */
export function dotProducts(rows: Tensor, others: Tensor, sight: Sight, type: ScalarType): Tensor {
  if (!sight) return multiply(OP, rows, transpose(others), type);
  const products = multiply(OP, stopGradient(rows), transpose(stopGradient(others)), type);
  recordRule(products, [rows, others], sight, [
    (g, others, sight) => weightedSums(g, others, sight, type),
    (g, rows, sight) => weightedSums(transpose(g), rows, reversed(sight), type),
  ]);
  return products;
}

/** weights · others, finished by `epilogue`. The weights of hidden pairs must be zero. */
export function weightedSums(
  weights: Tensor,
  others: Tensor,
  sight: Sight,
  type: ScalarType,
  epilogue = (sum: Term) => sum,
): Tensor {
  if (!sight) return multiply(OP, weights, others, type, epilogue);
  return scope(() => {
    if (![weights, others].some(({ value }) => isTracked(value))) {
      return sumInSight(weights, others, sight, type, epilogue);
    }
    const sums = sumInSight(stopGradient(weights), stopGradient(others), sight, type, (sum) => sum);
    recordRule(sums, [weights, others], sight, [
      (g, others, sight) => evaluate(OP, ifSeen(load(dotProducts(g, others, sight, type).value), sight), type),
      (g, weights, sight) => weightedSums(transpose(weights), g, reversed(sight), type),
    ]);
    return evaluate(OP, epilogue(load(sums.value)), type);
  });
}

function sumInSight(weights: Tensor, others: Tensor, sight: Tensor, type: ScalarType, epilogue: (sum: Term) => Term) {
  const [sightRows, sightOthers] = sight.shape.slice(-2);
  // Each row sees everything or nothing.
  if (sightOthers === 1) return multiply(OP, weights, others, type, (sum) => epilogue(ifSeen(sum, sight)));
  // All rows see the same.
  if (sightRows === 1) {
    return multiply(
      OP,
      weights,
      evaluate(OP, ifSeen(load(others.value), reversed(sight)), others.dtype),
      type,
      epilogue,
    );
  }
  const rest = nonFiniteSums(others, sight, type);
  return multiply(OP, weights, finitePart(others), type, (sum) => epilogue(sum.add(rest)));
}

/** Whether an element is +∞, and whether it is -∞. NaN counts as both, whose sum it is. */
export function infinitiesIn(element: Term): [up: Term, down: Term] {
  return [element.less(Infinity).not(), element.greater(-Infinity).not()];
}

/** Zero, an infinity or NaN, by which of the infinities are among the summands. */
export function sumOfInfinities(hasUp: Term, hasDown: Term, type: ScalarType): Term {
  return constant(Infinity, type).when(hasUp, 0).add(constant(-Infinity, type).when(hasDown, 0));
}

/**
 * One product counts both infinities: each -∞ adds this, and each +∞ takes 1 away. A float16 holds every such factor exactly, and a
 * float32 their sum.
 */
const BASE = 2048;

/** What the others in sight add up to without their finite elements: zero, an infinity or NaN. */
function nonFiniteSums(others: Tensor, sight: Tensor, type: ScalarType): Term {
  const length = others.shape[others.ndim - 2];
  const [up, down] = infinitiesIn(load(others.value)).map((is) => is.cast('float32'));
  // Where a device has matrix units, a product of float16s takes a fraction of the time.
  const dtype = others.device.info.dtypes.includes('float16') ? 'float16' : 'float32';
  const digits = evaluate(OP, down.mul(BASE).sub(up), dtype);
  const ones = evaluate(OP, load(sight.value).cast('float32'), dtype);

  let sum = constant(0, type);
  for (let start = 0; start < length; start += BASE - 1) {
    const count = Math.min(BASE - 1, length - start);
    const partOf = (x: Tensor, fromEnd: number) => narrow(x, x.ndim - fromEnd, start, count);
    const earlier = sum;
    const added = multiply(OP, partOf(ones, 1), partOf(digits, 2), type, (counts) => {
      const hasUp = counts
        .cast('int32')
        .and(BASE - 1)
        .greater(0);
      return earlier.add(sumOfInfinities(hasUp, counts.greater(0), type));
    });
    sum = load(added.value);
  }
  return sum;
}

/** The gradient of one factor for every head, from the cotangent and the other factor. */
type FactorRule = (cotangent: Tensor, other: Tensor, sight: Tensor) => Tensor;

function recordRule(result: Tensor, factors: readonly Tensor[], sight: Tensor, rules: readonly FactorRule[]): void {
  const inputs = factors.map(({ value }) => value);
  const seen = sight.value;
  recordGradient({
    inputs,
    outputs: [result.value],
    saved: [...inputs, seen],
    backward: ([cotangent], wanted) =>
      rules.map((rule, index) => {
        if (!wanted[index]) return undefined;
        const gradient = rule(cotangent, new Tensor(inputs[1 - index]), new Tensor(seen));
        return sumToMatch(load(gradient.value), gradient.shape, inputs[index]);
      }),
  });
}
