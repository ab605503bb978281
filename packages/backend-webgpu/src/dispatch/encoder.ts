import { USAGE } from '../device/flags.js';
import type { KernelLimits } from '../device/limits.js';
import type { StagingPool } from '../memory/staging.js';
import { BindGroups } from './bind-groups.js';
import type { BatchCommand, DispatchCommand } from './commands.js';
import type { Profiler } from './profiler.js';

/** The most commands in one submit. */
export const BATCH_SIZE = 256;
/** The most words of parameters that one dispatch may have. */
export const MAX_PARAM_WORDS = 1024;
/** Dynamic offsets must be multiples of 256 bytes. */
const SLOT_WORDS = 64;

/**
 * Turns a batch of commands into one submit. The parameters of all its dispatches go into one arena, reached by dynamic
 * offsets, so a bind group depends only on the tensors' buffers and can be cached.
 */
export class Encoder {
  readonly #device: GPUDevice;

  readonly #staging: StagingPool;
  readonly #words = new Uint32Array(BATCH_SIZE * MAX_PARAM_WORDS);
  readonly #floats = new Float32Array(this.#words.buffer);
  readonly #arena: GPUBuffer;
  readonly #bindGroups: BindGroups;

  constructor(device: GPUDevice, limits: KernelLimits, staging: StagingPool) {
    this.#device = device;

    this.#staging = staging;
    const usage = USAGE.uniform | USAGE.copyTarget;
    this.#arena = device.createBuffer({ label: 'parameters', size: this.#words.byteLength, usage });
    this.#bindGroups = new BindGroups(device, limits, { buffer: this.#arena, size: MAX_PARAM_WORDS * 4 });
  }

  submit(commands: readonly BatchCommand[], profiler: Profiler | undefined): void {
    const encoder = this.#device.createCommandEncoder();
    const timer = profiler?.timeBatch();
    let pass: GPUComputePassEncoder | undefined;
    let pipeline: GPUComputePipeline | undefined;
    const endPass = () => {
      pass?.end();
      pass = pipeline = undefined;
    };

    let usedWords = 0;
    for (const command of commands) {
      if (command.kind === 'read') {
        endPass();
        command.staging = this.#staging.acquire(command.size);
        encoder.copyBufferToBuffer(command.buffers[0].handle, command.start, command.staging, 0, command.size);
      } else {
        // Timestamps mark only the ends of a pass.
        if (timer) endPass();
        pass ??= encoder.beginComputePass(timer?.mark(command.recipe.name));
        if (pipeline !== command.pipeline.handle) pass.setPipeline(command.pipeline.handle);
        pipeline = command.pipeline.handle;
        pass.setBindGroup(0, this.#bindGroups.obtain(command), [usedWords * 4]);
        usedWords += this.#packParams(command, usedWords);
        // Each argument costs time on its way to the driver.
        const { grid } = command.recipe;
        if (grid[1] * grid[2] === 1) pass.dispatchWorkgroups(grid[0]);
        else pass.dispatchWorkgroups(...grid);
      }
    }
    endPass();
    const collectTimes = timer?.resolve(encoder);
    if (usedWords > 0) this.#device.queue.writeBuffer(this.#arena, 0, this.#words, 0, usedWords);
    this.#device.queue.submit([encoder.finish()]);
    collectTimes?.();
  }

  /** After a failure, any of them may be invalid. */
  forgetBindGroups(): void {
    this.#bindGroups.clear();
  }

  dispose(): void {
    this.#arena.destroy();
    this.#bindGroups.clear();
  }

  /** Returns the words that it took. */
  #packParams({ recipe, scalars }: DispatchCommand, start: number): number {
    this.#words.set(recipe.words, start);
    for (const { word, index, isFloat } of recipe.scalars)
      (isFloat ? this.#floats : this.#words)[start + word] = scalars[index];
    return Math.ceil(recipe.words.length / SLOT_WORDS) * SLOT_WORDS;
  }
}
