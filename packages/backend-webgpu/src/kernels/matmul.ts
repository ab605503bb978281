import { type MatmulKernel, simplify, sizeOf } from '@tensorloom/core/backend';
import type { KernelLimits } from '../device/limits.js';
import type { Bound, BoundOperand, Recipe } from '../dispatch/recipe.js';
import type { Shader } from '../wgsl/shader.js';
import { ceilDiv } from '../wgsl/syntax.js';
import { type Tile, tiledMatmul, tileMemory } from './matmul-tiled.js';
import { vectorMatmul, vectorTeams } from './matmul-vector.js';
import type { Planner } from './planner.js';
import { asReduction, partialsFor, planFinalStage, planInHalves, planReduce } from './reduce.js';
import { halve, loopToCut } from './windows.js';

/** From the largest, which reuses each load most, to the smallest, which wastes least at the edges. */
const TILES: readonly Tile[] = [
  { rows: 128, columns: 128, depth: 16, threadRows: 8, threadColumns: 8 },
  { rows: 128, columns: 128, depth: 8, threadRows: 8, threadColumns: 8 },
  { rows: 64, columns: 64, depth: 16, threadRows: 4, threadColumns: 4 },
  { rows: 32, columns: 32, depth: 16, threadRows: 4, threadColumns: 4 },
];

/** Up to this many rows, reading the matrix once for each costs less than a mostly empty tile. */
const MOST_VECTOR_ROWS = 4;
/** With fewer workgroups than this, much of a large GPU is idle. */
const ENOUGH_TILES = 128;
/** A long sum is split in parts of at least this length if tiles are few, and at most this length in any case. */
const PART_DEPTH = { least: 256, most: 2 ** 14 };

export function planMatmul(kernel: Bound<MatmulKernel>, planner: Planner): void {
  const { shape } = kernel;
  const [m, n, k] = shape.slice(-3);
  const isRows = m <= MOST_VECTOR_ROWS && n >= 4 && k % 4 === 0 && kernel.type === 'float32';
  if (!isRows && (Math.min(m, n) <= 2 || m * n <= 64)) {
    planReduce(simplify(asReduction(kernel)), planner);
    return;
  }
  const axis = loopToCut(kernel, shape.length, planner.limits);
  if (axis === undefined) planner.piece(() => (isRows ? planVector : planTiles)(kernel, planner));
  else if (axis < shape.length - 1) for (const half of halve(kernel, axis)) planMatmul(half, planner);
  else {
    planInHalves(asReduction(kernel), planner, (part, outputs) => {
      const epilogue = [{ op: 'accumulator', type: kernel.type }] as const;
      planMatmul({ ...halve(kernel, axis)[part], outputs, epilogue }, planner);
    });
  }
}

function planTiles(kernel: Bound<MatmulKernel>, planner: Planner): void {
  const k = kernel.shape[kernel.shape.length - 1];
  const { tile, count } = chooseTile(kernel, planner.limits);
  const toFillDevice = k >= 4 * PART_DEPTH.least ? Math.min(ENOUGH_TILES / count, k / PART_DEPTH.least) : 1;
  const span = ceilDiv(k / Math.max(Math.floor(toFillDevice), ceilDiv(k, PART_DEPTH.most)), tile.depth) * tile.depth;
  planParts(kernel, ceilDiv(k, span), planner, (shader, partials) => tiledMatmul(shader, kernel, tile, span, partials));
}

function planVector(kernel: Bound<MatmulKernel>, planner: Planner): void {
  const teams = vectorTeams(kernel);
  planParts(kernel, teams.parts, planner, (shader, partials) => vectorMatmul(shader, kernel, teams, partials));
}

/** Runs a shader that splits the sum in `parts`, and joins those if there are several. */
function planParts(
  kernel: Bound<MatmulKernel>,
  parts: number,
  planner: Planner,
  build: (shader: Shader, partials?: BoundOperand) => Recipe,
): void {
  const partials = parts > 1 ? partialsFor(asReduction(kernel), parts, planner) : undefined;
  planner.dispatch((shader) => build(shader, partials?.[0]));
  if (partials) planFinalStage(asReduction(kernel), partials, parts, planner);
}

/** The largest tile that gives enough workgroups and is mostly filled. */
function chooseTile({ shape }: MatmulKernel, limits: KernelLimits): { tile: Tile; count: number } {
  const [m, n] = shape.slice(-3);
  const options = TILES.filter((tile) => tileMemory(tile) <= limits.maxComputeWorkgroupStorageSize).map((tile) => ({
    tile,
    count: sizeOf(shape.slice(0, -3)) * ceilDiv(m, tile.rows) * ceilDiv(n, tile.columns),
  }));
  const isGood = ({ tile, count }: (typeof options)[number]) =>
    count >= ENOUGH_TILES && m > tile.rows / 2 && n > tile.columns / 2;
  return options.find(isGood) ?? options[options.length - 1];
}
