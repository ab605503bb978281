import type { AttentionKernel } from '@tensorloom/core/backend';
import type { KernelLimits } from '../device/limits.js';
import type { Bound } from '../dispatch/recipe.js';
import { ceilDiv } from '../wgsl/syntax.js';
import { type Blocking, blockMemory, flashAttention, queriesPerBlock } from './attention-flash.js';
import type { Planner } from './planner.js';
import { fitsWithoutLoops, piecesOf } from './windows.js';

const LARGEST_HEAD = 256;
/** The most running sums that a thread can keep in registers. */
const MOST_SUMS = 64;

/** The fastest first. The last fits the smallest device and the largest head. */
const BLOCKINGS: readonly Blocking[] = [
  { threadRows: 4, chunk: 64 },
  { threadRows: 4, chunk: 32 },
  { threadRows: 2, chunk: 64 },
  { threadRows: 2, chunk: 32 },
  { threadRows: 1, chunk: 64 },
  { threadRows: 1, chunk: 32 },
];

export function supportsAttention(kernel: AttentionKernel, limits: KernelLimits): boolean {
  return (
    Math.max(...kernel.shape.slice(-2)) <= LARGEST_HEAD && fitsWithoutLoops(kernel, kernel.shape.length - 4, limits)
  );
}

export function planAttention(kernel: Bound<AttentionKernel>, planner: Planner): void {
  const [queries, , dim, valueDim] = kernel.shape.slice(-4);
  const suits = (blocking: Blocking) =>
    blockMemory(blocking) <= planner.limits.maxComputeWorkgroupStorageSize &&
    blocking.threadRows * ceilDiv(valueDim, 32) * 4 <= MOST_SUMS &&
    (blocking.threadRows === 1 || queries > queriesPerBlock(blocking) / 2) &&
    (blocking.chunk === 32 || Math.max(dim, valueDim) > 32);
  const blocking = BLOCKINGS.find(suits) ?? BLOCKINGS[BLOCKINGS.length - 1];
  for (const piece of piecesOf(kernel, kernel.shape.length - 4, planner.limits)) {
    planner.dispatch((shader) => flashAttention(shader, piece, blocking));
  }
}
