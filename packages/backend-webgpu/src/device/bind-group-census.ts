import { LimitError } from '@tensorloom/core/backend';

/** Linux allows a process 65,530 memory mappings. */
const MOST_GROUPS = 60_000;
const GROUPS_BETWEEN_COLLECTIONS = 4096;

/**
 * Counts the bind groups that exist, for lavapipe, which maps memory for each and crashes when it can map no more. Only the
 * garbage collector frees a bind group, and it does not see that memory.
 */
export class BindGroupCensus {
  #made = 0;
  #collected = 0;
  readonly #registry = new FinalizationRegistry<undefined>(() => this.#collected++);

  add(group: GPUBindGroup): void {
    this.#registry.register(group, undefined);
    if (++this.#made % GROUPS_BETWEEN_COLLECTIONS === 0) promptCollector();
  }

  assertRoom(): void {
    if (this.#made - this.#collected <= MOST_GROUPS) return;
    promptCollector();
    throw new LimitError(
      `lavapipe can hold about ${MOST_GROUPS} bind groups, and frees them only a while after the code yields. ` +
        'Dispose of tensors, so that ops meet the same buffers, or `await device.synchronize()` now and then.',
    );
  }
}

/** An allocation this large starts a collection. Its pages are never touched, so it takes no memory. */
function promptCollector(): void {
  new ArrayBuffer(2 ** 27);
}
