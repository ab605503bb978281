import { ceilDiv } from '../../device/sizes.js';
import type { Recipe } from '../../dispatch/recipe.js';
import type { Variant } from '../../tuning/choice.js';
import type { Shader } from '../../wgsl/shader.js';
import type { Target } from '../planner.js';
import type { Block } from './block.js';
import type { Member } from './loops.js';
import { type MatrixBlock, matrixMemory, matrixProjections, sharesOutEvenly } from './matrix.js';
import { type VectorBlock, vectorMemory, vectorProjections } from './vector.js';

/** With more rows than this, tiles do better. */
export const MOST_ROWS = 64;
/** More rows than this would not fit a thread's registers. */
export const MOST_VECTOR_ROWS = 8;

function vectorLayout(threads: number, lines: number, inFlight: number) {
  return { name: `vector ${threads} by ${lines}x${inFlight}`, threads, lines, inFlight };
}

function matrixLayout(across: number, slices: number, steps: number, inFlight: number) {
  return { name: `panels ${across}x${slices} of ${steps}x${inFlight}`, across, slices, steps, inFlight };
}

const VECTOR_LAYOUTS = [32, 64, 128, 256].flatMap((t) => [2, 4, 8].flatMap((l) => [1, 2, 4].map((f) => vectorLayout(t, l, f))));
const MATRIX_LAYOUTS = [[1, 8, 2], [1, 4, 4], [1, 4, 2], [2, 4, 2], [2, 4, 4], [2, 2, 4], [2, 8, 2], [4, 2, 4], [4, 1, 4]].flatMap(([a, b, c]) => [1, 2, 3].map((f) => matrixLayout(a, b, c, f)));

export const PROJECTION_VARIANTS: readonly Variant[] = [...VECTOR_LAYOUTS, ...MATRIX_LAYOUTS];

/** A block, with the kernel that runs it. */
export interface Candidate extends Block {
  build(shader: Shader): Recipe;
}

export function chooseBlock(members: readonly Member[], target: Target): Candidate {
  const rows = Math.max(...members.map(({ rowCount }) => rowCount));
  const vectors = vectorBlocks(rows, target).map((block) => ({
    ...block,
    build: (shader: Shader) => vectorProjections(shader, members, block),
  }));
  const matrices = (members.every(isAllFloat16) ? matrixBlocks(rows, target) : []).map((block) => ({
    ...block,
    build: (shader: Shader) => matrixProjections(shader, members, block),
  }));
  const usual = (rows > 4 && matrices.find(({name}) => name === 'panels 2x4 of 2x2')) || vectors.find(({name}) => name === 'vector 64 by 4x1');
  return target.choose<Candidate>({ variants: [...vectors, ...matrices], usual }).variant;
}

function vectorBlocks(rowCount: number, { limits, subgroups }: Target): VectorBlock[] {
  const rows = ceilDiv(rowCount, ceilDiv(rowCount, MOST_VECTOR_ROWS));
  return VECTOR_LAYOUTS.map((layout) => ({ ...layout, rows, subgroups })).filter(
    (block) => vectorMemory(block) <= limits.maxComputeWorkgroupStorageSize,
  );
}

function matrixBlocks(rowCount: number, { limits, matrices: unit }: Target): MatrixBlock[] {
  if (!unit) return [];
  const rows = ceilDiv(rowCount, unit.m) * unit.m;
  return MATRIX_LAYOUTS.map((layout) => {
    const { across, slices } = layout;
    return { ...layout, unit, rows, lines: across * unit.n, threads: across * slices * unit.lanes };
  }).filter(
    (block) =>
      sharesOutEvenly(block) &&
      matrixMemory(block) <= limits.maxComputeWorkgroupStorageSize &&
      block.threads <= Math.min(limits.maxComputeInvocationsPerWorkgroup, limits.maxComputeWorkgroupSizeX),
  );
}

function isAllFloat16({ kernel }: Member): boolean {
  const isFactor = (name = '') => /^(x|weight|secondWeight)$|ranges$/i.test(name);
  return kernel.norm === 'none' && kernel.inputs.every(({ name, dtype }) => !isFactor(name) || dtype === 'float16');
}
