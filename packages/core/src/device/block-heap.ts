import type { Block } from './allocator.js';

/** Blocks, of which the one with the lowest id comes out first. A binary heap, since a scope may free thousands at once. */
export class BlockHeap {
  readonly #blocks: Block[] = [];

  get isEmpty(): boolean {
    return this.#blocks.length === 0;
  }

  add(block: Block): void {
    this.#settle(block, this.#blocks.length);
  }

  takeLowest(): Block | undefined {
    if (this.isEmpty) return undefined;
    const lowest = this.#blocks[0];
    this.remove(lowest);
    return lowest;
  }

  remove(block: Block): void {
    const blocks = this.#blocks;
    const last = blocks.pop() as Block;
    if (last === block) return;
    // The gap sinks to the bottom, and the last block rises from there.
    let gap = block.heapPlace as number;
    for (let child = 2 * gap + 1; child < blocks.length; child = 2 * gap + 1) {
      if (child + 1 < blocks.length && blocks[child + 1].id < blocks[child].id) child++;
      this.#put(blocks[child], gap);
      gap = child;
    }
    this.#settle(last, gap);
  }

  #settle(block: Block, gap: number): void {
    const blocks = this.#blocks;
    for (let parent = (gap - 1) >> 1; gap > 0 && blocks[parent].id > block.id; parent = (gap - 1) >> 1) {
      this.#put(blocks[parent], gap);
      gap = parent;
    }
    this.#put(block, gap);
  }

  #put(block: Block, place: number): void {
    this.#blocks[place] = block;
    block.heapPlace = place;
  }
}
