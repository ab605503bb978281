import type { Expression, Packing } from '@tensorloom/core/backend';
import { Int } from '../../assembler/int.js';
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
  /** Whether k runs over the rows of those codes, and n along them, as in a backward pass. */
  readonly sumsRows?: boolean;
  /** If the right input is so many matrices. The first loop then leads from one to the next, and has one step: that in `picks`. */
  readonly matrices?: number;
}

export interface Product {
  readonly nest: Nest;
  readonly structure: ProductStructure;
}

export function loopsOf({ rank }: Task) {
  return { m: rank - 3, n: rank - 2, k: rank - 1 };
}

/** The place, moved to the matrix that it picks. */
export function picked(task: Task, { matrices }: ProductStructure, place: Place): Place {
  return matrices ? place.with(0, Int.load(task.operands.picks.address(place)).clamp(0, matrices - 1)) : place;
}

export function finish(task: Task, { epilogue }: ProductStructure, place: Place, lanes: Lanes, sum: Floats): void {
  task.output.store(place, evaluate(epilogue, task, place, lanes, sum), lanes);
}
