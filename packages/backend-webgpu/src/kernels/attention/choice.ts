import {
  type AttentionGradientKernel,
  type AttentionLoops,
  attentionSizes,
  bytesPerElement,
} from '@tensorloom/core/backend';
import { ceilDiv } from '../../device/sizes.js';
import type { Recipe } from '../../dispatch/recipe.js';
import type { Answer, Variant } from '../../tuning/choice.js';
import type { Shader } from '../../wgsl/shader.js';
import type { Target } from '../planner.js';
import { DECODE_LAYOUTS, decodeAttention, decodeMemory, MOST_DECODE_ROWS } from './decode.js';
import { flashAttention } from './flash.js';
import { GRID_BLOCKS, type GridBlock, gridMemory } from './grid.js';
import { matrixAttention } from './matrix.js';
import { MATRIX_LAYOUTS, suitsMatrixBlock } from './matrix-blocks.js';
import type { Block, Work } from './work.js';

export const ATTENTION_VARIANTS: readonly Variant[] = [...GRID_BLOCKS, ...MATRIX_LAYOUTS, ...DECODE_LAYOUTS];

/** A block, with the kernel that runs it. */
export interface Candidate extends Block {
  build(shader: Shader, work: Work): Recipe;
}

/** What one of the three kernels offers. */
interface Offer {
  readonly variants: readonly Candidate[];
  readonly usual?: Candidate;
}

/** The bytes of keys and values that a team can have in flight before its threads run out of registers. */
const MOST_TEAM_BYTES = 4096;
/** From this head size on, sharing each key between more rows is worth having fewer workgroups. */
const WIDE_HEAD = 96;
/** With fewer blocks than this, much of a large GPU is idle. */
const ENOUGH_BLOCKS = 256;

export function chooseBlock(kernel: AttentionLoops, rows: number, target: Target): Answer<Candidate> {
  const [decode, matrix, flash] = [decodeOffer, matrixOffer, flashOffer].map((offer) => offer(kernel, rows, target));
  // A backward pass computes the scores again, and should round them as the forward one did.
  const isFew = rows <= 2 * MOST_DECODE_ROWS && kernel.outputs.length === 1;
  const usual = isFew ? decode.usual : (matrix.usual ?? flash.usual);
  const { variant, groups } = target.choose({
    variants: [...flash.variants, ...matrix.variants, ...decode.variants],
    usual,
  });
  // Joining a decoding workgroup's teams takes as long as a few blocks, so it pays to have fewer.
  return { variant, groups: isFew ? groups / 2 : groups };
}

/** The first block that `isApt` is the usual one, or else the last. */
function offerOf<Some extends Block>(
  build: (shader: Shader, work: Work, block: Some) => Recipe,
  blocks: readonly Some[],
  isApt: (block: Some) => boolean,
): Offer {
  const variants = blocks.map(
    (block): Candidate => ({ ...block, build: (shader, work) => build(shader, work, block) }),
  );
  return { variants, usual: variants.at(blocks.findIndex(isApt)) };
}

function decodeOffer(kernel: AttentionLoops, rows: number, { limits }: Target): Offer {
  const { heads, keys, dim, valueDim } = attentionSizes(kernel);
  const [, k, v] = kernel.inputs;
  const keyBytes = dim * bytesPerElement(k.dtype) + valueDim * bytesPerElement(v.dtype);
  const blocks = DECODE_LAYOUTS.map(({ on }) => on(ceilDiv(rows, ceilDiv(rows, MOST_DECODE_ROWS))));
  // On few keys a long block idles. With few heads that costs little, and one shader for every length is worth more.
  const isFilled = (block: Block) => heads < ENOUGH_BLOCKS || block.keys < keys;
  return offerOf(
    decodeAttention,
    blocks.filter((block) => decodeMemory(block) <= limits.maxComputeWorkgroupStorageSize),
    (block) =>
      isFilled(block) && block.inFlight * keyBytes <= MOST_TEAM_BYTES && (block.teams <= 8 || block.rows === 1),
  );
}

function matrixOffer(kernel: AttentionLoops, rows: number, { limits, matrices: unit }: Target): Offer {
  const { heads, queries, dim } = attentionSizes(kernel);
  const blocks = unit ? MATRIX_LAYOUTS.map(({ on }) => on(unit)) : [];
  return offerOf(
    matrixAttention,
    blocks.filter((block) => suitsMatrixBlock(kernel, block, limits)),
    (block) =>
      rows > block.rows / 2 &&
      (heads * queries) / block.rows >= ENOUGH_BLOCKS &&
      (block.subgroups <= 4 || dim >= WIDE_HEAD),
  );
}

function flashOffer(kernel: AttentionLoops, rows: number, { limits }: Target): Offer {
  const blocks = GRID_BLOCKS.filter((block) => gridMemory(block, 1) <= limits.maxComputeWorkgroupStorageSize);
  return offerOf(flashAttention, blocks, (block) => suitsGrid(kernel, rows, block));
}

export function chooseGradientBlock(kernel: AttentionGradientKernel, { limits, choose }: Target): GridBlock {
  const { queries, keys } = attentionSizes(kernel);
  const owned = kernel.of === 'v' ? 1 : 2;
  const variants = GRID_BLOCKS.filter((block) => gridMemory(block, owned) <= limits.maxComputeWorkgroupStorageSize);
  const usual = variants.find((block) => suitsGrid(kernel, kernel.of === 'q' ? queries : keys, block));
  return choose({ variants, usual }).variant;
}

function suitsGrid(kernel: AttentionLoops, rows: number, block: GridBlock): boolean {
  const { dim, valueDim } = attentionSizes(kernel);
  return (block.threadRows === 1 || rows > block.rows / 2) && (block.chunk === 32 || Math.max(dim, valueDim) > 32);
}
