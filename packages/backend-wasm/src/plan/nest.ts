import { type Bound, type LoopNest, type Operand, range, withLoops } from '@tensorloom/core/backend';
import { LANES } from '../assembler/vector.js';

/** The loops of a stage. It keeps the names of its kernel's scalars. */
export type Nest = Bound<LoopNest> & { readonly scalarNames?: readonly string[] };

/** The same nest over the given loops. One that is left out stays at its first step. */
export function withOrder<Some extends Nest>(nest: Some, loops: readonly number[]): Some {
  const pick = (numbers: readonly number[]) => loops.map((loop) => numbers[loop]);
  return withLoops(nest, pick(nest.shape), ({ strides }) => ({ strides: pick(strides) }));
}

/** `loops`, with the given ones moved to the end. */
export function endingWith(loops: readonly number[], ...last: number[]): number[] {
  return [...loops.filter((loop) => !last.includes(loop)), ...last];
}

/** What a short loop costs to enter and leave, in steps. */
const LOOP_OVERHEAD = 8;

/** The loop that a vector's lanes had best run along, to read and write these operands. Later ones win ties. */
export function bestLaneLoop(
  { shape }: Nest,
  reads: readonly Operand[],
  writes: readonly Operand[] = [],
  loops = range(shape.length),
): number {
  const costOf = (loop: number) => {
    const access = (operands: readonly Operand[], scattered: number) =>
      operands.reduce((sum, { strides }) => sum + (strides[loop] === 0 || strides[loop] === 1 ? 1 : scattered), 0);
    const steps = Math.ceil(shape[loop] / LANES) * LANES + LOOP_OVERHEAD;
    return ((1 + access(reads, 4) + access(writes, 6)) * steps) / shape[loop];
  };
  return loops.reduce((best, loop) => (costOf(loop) <= costOf(best) ? loop : best));
}
