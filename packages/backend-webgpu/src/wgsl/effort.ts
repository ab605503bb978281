import type { Expression, ExpressionNode } from '@tensorloom/core/backend';
import type { Effort } from '../dispatch/recipe.js';

// Rough prices, in the operations of a matrix product, where a multiply-add is two. They only have to be right within a
// factor of two or three, since a submit aims at a small part of what a watchdog allows.

const PRICE = { plain: 2, access: 8, intricate: 32 };

/** For a kernel that names no effort. Those only move memory, and the size of a buffer bounds them. */
export const USUAL_THREAD_PRICE = 16 * PRICE.access;

/** Matrix units for float16 are between one and ten times as fast as a GPU's other arithmetic. */
export const MATRIX_DISCOUNT = 4;

// biome-ignore format: a list of words
const INTRICATE_OPS: ReadonlySet<ExpressionNode['op']> = new Set([
  'exp', 'expm1', 'log', 'log1p', 'log2', 'sin', 'cos', 'tanh', 'erf', 'erfc', 'atan2', 'pow', 'floorDiv', 'remainder',
] as const);

function priceOf(node: ExpressionNode): number {
  if (node.op === 'input') return PRICE.access;
  if (!('args' in node)) return 0;
  return INTRICATE_OPS.has(node.op) ? PRICE.intricate : PRICE.plain;
}

/** Of evaluating a formula so many times, and storing or folding each result. */
export function formulaEffort(formula: Expression, evaluations: number): Effort {
  const operations = evaluations * formula.reduce((total, node) => total + priceOf(node), PRICE.plain);
  // A broadcast input comes from a cache, and a compiler shares what repeats.
  return { most: operations, least: operations / 2 };
}

export function productEffort(multiplyAdds: number): Effort {
  return { most: 2 * multiplyAdds, least: 2 * multiplyAdds };
}
