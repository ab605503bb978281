import { bytesPerElement, type DType, denseLayout, type Shape, sizeOf } from '@tensorloom/core/backend';
import type { KernelLimits } from '../device/limits.js';
import type { BoundOperand, KernelPlan, Recipe } from '../dispatch/recipe.js';
import { Shader } from '../wgsl/shader.js';

/** Collects the dispatches and the scratch buffers of one kernel. */
export class Planner implements KernelPlan {
  readonly limits: KernelLimits;
  readonly recipes: Recipe[] = [];
  readonly scratch: number[] = [];
  #inUse = 0;

  constructor(limits: KernelLimits) {
    this.limits = limits;
  }

  dispatch(build: (shader: Shader) => Recipe): void {
    this.recipes.push(build(new Shader(this.limits)));
  }

  /** Plans one piece of a kernel. Later pieces reuse the scratch buffers that it takes. */
  piece(plan: () => void): void {
    const inUse = this.#inUse;
    plan();
    this.#inUse = inUse;
  }

  /** A dense scratch buffer, addressed over `shape`. */
  temporary(dtype: DType, shape: Shape): BoundOperand {
    const index = this.#inUse++;
    this.scratch[index] = Math.max(this.scratch[index] ?? 0, sizeOf(shape) * bytesPerElement(dtype));
    return { dtype, strides: denseLayout(shape).strides, offset: 0, slot: { list: 'scratch', index } };
  }
}
