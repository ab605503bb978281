import { checkpoint, retraceOn, type Tensor } from '@tensorloom/core';
import { checkEach, RULES } from '@tensorloom/core/toolkit';
import { Module } from '@tensorloom/nn';

/** The modules of each model that was given to `checkpointBlocks`. */
const checkpointed = /* @__PURE__ */ new WeakSet<object>();

/** A plan keeps the closure, which here holds only the block, and not the cache of the pass that was traced. */
function isCheckpointed(block: unknown): boolean {
  return retraceOn(() => checkpointed.has(Object(block)));
}

/** Passes `x` through each block in turn. It frees `x` and each state between, so a deep model holds two at most. */
export function throughBlocks<Block>(
  x: Tensor,
  blocks: readonly Block[],
  apply: (block: Block, x: Tensor, layer: number) => Tensor,
): Tensor {
  const run = isCheckpointed(blocks[0]) ? checkpoint(apply) : apply;
  return blocks.reduce((input, block, layer) => {
    const output = run(block, input, layer);
    input.dispose();
    return output;
  }, x);
}

/**
 * Has each block of a model from `loadModel` keep only its input for the backward pass, which computes the rest again, as
 * `checkpoint` does. The gradients stay the same. `false` undoes it.
 */
export function checkpointBlocks<Model extends Module>(model: Model, isOn = true): Model {
  checkEach('checkpointBlocks', ['a module', (value) => value instanceof Module], { model });
  checkEach('checkpointBlocks', RULES.flag, { isOn });
  const modules = new Set<Module>([model]);
  for (const module of modules) {
    checkpointed[isOn ? 'add' : 'delete'](module);
    for (const field of Object.values(module).flat()) if (field instanceof Module) modules.add(field);
  }
  return model;
}
