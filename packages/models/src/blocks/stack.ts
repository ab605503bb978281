import type { Tensor } from '@tensorloom/core';

/** Passes `x` through each block in turn. It frees `x` and each state between, so a deep model holds two at most. */
export function throughBlocks<Block>(
  x: Tensor,
  blocks: readonly Block[],
  apply: (block: Block, x: Tensor, layer: number) => Tensor,
): Tensor {
  return blocks.reduce((input, block, layer) => {
    const output = apply(block, input, layer);
    input.dispose();
    return output;
  }, x);
}
