import type { Expression, Packing } from '@tensorloom/core/backend';
import type { Floats } from '../../assembler/numbers.js';
import type { Nest } from '../../plan/nest.js';
import { evaluate } from '../../task/expression.js';
import type { Lanes, Place } from '../../task/lanes.js';
import type { Task } from '../../task/task.js';

/** What the code of a product is specialised on. Its loops are `[...batch, m, n, k]`. */
export interface ProductStructure {
  /** The inputs that depend on m and on n. */
  readonly left: number;
  readonly right: number;
  readonly epilogue: Expression;
  /** If the right input holds codes. */
  readonly packing?: Packing;
}

export interface Product {
  readonly nest: Nest;
  readonly structure: ProductStructure;
}

export function loopsOf({ rank }: Task) {
  return { m: rank - 3, n: rank - 2, k: rank - 1 };
}

export function finish(task: Task, { epilogue }: ProductStructure, place: Place, lanes: Lanes, sum: Floats): void {
  task.output.store(place, evaluate(epilogue, task, place, lanes, sum), lanes);
}
