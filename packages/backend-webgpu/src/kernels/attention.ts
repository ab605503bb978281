import type { AttentionKernel } from '@tensorloom/core/backend';
import type { KernelLimits } from '../device/limits.js';
import type { Bound } from '../dispatch/recipe.js';
import { type Blocking, blockMemory, flashAttention, queriesPerBlock } from './attention-flash.js';
import type { Planner } from './planner.js';
import { fitsWithoutLoops, piecesOf } from './windows.js';

const LARGEST_HEAD = 256;

/** The fastest first. More rows to a thread gain a few percent on long sequences, and lose a third on short ones. */
export const BLOCKINGS = [blocking(2, 64), blocking(2, 32), blocking(1, 64), blocking(1, 32)];

function blocking(threadRows: number, chunk: number): Blocking {
  return { name: `attention ${threadRows} rows by ${chunk}`, threadRows, chunk };
}

export function supportsAttention(kernel: AttentionKernel, limits: KernelLimits): boolean {
  return (
    Math.max(...kernel.shape.slice(-2)) <= LARGEST_HEAD && fitsWithoutLoops(kernel, kernel.shape.length - 4, limits)
  );
}

export function planAttention(kernel: Bound<AttentionKernel>, planner: Planner): void {
  const [queries, , dim, valueDim] = kernel.shape.slice(-4);
  const variants = BLOCKINGS.filter((each) => blockMemory(each) <= planner.limits.maxComputeWorkgroupStorageSize);
  const usual = variants.find(
    (each) =>
      (each.threadRows === 1 || queries > queriesPerBlock(each) / 2) &&
      (each.chunk === 32 || Math.max(dim, valueDim) > 32),
  );
  const { variant } = planner.target.choose({ variants, usual });
  for (const piece of piecesOf(kernel, kernel.shape.length - 4, planner.limits)) {
    planner.dispatch((shader) => flashAttention(shader, piece, variant));
  }
}
