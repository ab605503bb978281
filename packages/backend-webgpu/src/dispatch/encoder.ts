import type { BindGroupCensus } from '../device/bind-group-census.js';
import type { KernelLimits } from '../device/limits.js';
import type { StagingPool } from '../memory/staging.js';
import type { Batch } from './batches.js';
import { BindGroups } from './bind-groups.js';
import type { DispatchCommand } from './commands.js';
import { Parameters } from './parameters.js';
import { Readback } from './readback.js';

/** The most commands in one submit. */
export const BATCH_SIZE = 256;

/** Turns a batch of commands into one submit. */
export class Encoder {
  readonly #device: GPUDevice;
  readonly #staging: StagingPool;
  readonly #parameters: Parameters;
  readonly #bindGroups: BindGroups;
  #readback?: Readback;

  constructor(device: GPUDevice, limits: KernelLimits, staging: StagingPool, census?: BindGroupCensus) {
    this.#device = device;
    this.#staging = staging;
    this.#parameters = new Parameters(device, BATCH_SIZE);
    this.#bindGroups = new BindGroups(device, limits, census);
  }

  submit({ commands, reads, profiler }: Batch): void {
    if (reads.length > 0) this.#readback = new Readback(reads, this.#staging);
    const encoder = this.#device.createCommandEncoder();
    const timer = profiler?.timeBatch();
    let pass: GPUComputePassEncoder | undefined;
    let pipeline: GPUComputePipeline | undefined;
    const endPass = () => {
      pass?.end();
      pass = pipeline = undefined;
    };

    this.#parameters.rewind();
    for (const command of commands) {
      if (command.kind === 'read') {
        endPass();
        this.#readback?.encode(command, encoder);
      } else {
        // Timestamps mark only the ends of a pass.
        if (profiler?.grain === 'dispatch') endPass();
        pass ??= encoder.beginComputePass(timer?.mark(command.recipe.name));
        if (pipeline !== command.pipeline.handle) pass.setPipeline(command.pipeline.handle as GPUComputePipeline);
        pipeline = command.pipeline.handle;
        this.#bind(pass, command);
        // Each argument costs time on its way to the driver.
        const { grid } = command.recipe;
        if (grid[1] * grid[2] === 1) pass.dispatchWorkgroups(grid[0]);
        else pass.dispatchWorkgroups(...grid);
      }
    }
    endPass();
    const collectTimes = timer?.resolve(encoder);
    this.#parameters.upload();
    this.#device.queue.submit([encoder.finish()]);
    collectTimes?.();
  }

  /** Call it after `submit`, also if that threw. */
  collectReads(): void {
    this.#readback?.collect();
    this.#readback = undefined;
  }

  /** After a failure, any of them may be invalid. */
  forgetBindGroups(): void {
    this.#bindGroups.clear();
    this.#parameters.forget();
  }

  dispose(): void {
    this.#bindGroups.clear();
    this.#parameters.dispose();
  }

  #bind(pass: GPUComputePassEncoder, command: DispatchCommand): void {
    const parameters = this.#parameters;
    if (command.pipeline.layouts.parametersStay) {
      pass.setBindGroup(0, this.#bindGroups.obtain(command, parameters.placeOf(command)));
    } else {
      pass.setBindGroup(0, this.#bindGroups.obtain(command, parameters.arena), [parameters.append(command)]);
    }
  }
}
