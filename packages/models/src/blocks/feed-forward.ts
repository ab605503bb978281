import { scope, type Tensor } from '@tensorloom/core';
import { type LayerOptions, Linear, Module } from '@tensorloom/nn';
import type { Activation } from './activations.js';

/** Settings of {@link GatedFeedForward}. */
export interface FeedForwardSettings {
  width: number;
  /** The width between the projections. */
  inner: number;
  activation: Activation;
  /** Default: `false`. */
  bias?: boolean;
  /** Whether gate and up come from one weight, `gate_up_proj`. Default: `false`. */
  joined?: boolean;
}

/** down(activation(gate(x)) · up(x)). Its fields have the names of transformers, and it has only those that it uses. */
export class GatedFeedForward extends Module {
  declare readonly gate_proj?: Linear;
  declare readonly up_proj?: Linear;
  declare readonly gate_up_proj?: Linear;
  declare readonly down_proj: Linear;
  readonly #activation: Activation;

  constructor({ width, inner, activation, bias = false, joined }: FeedForwardSettings, options: LayerOptions = {}) {
    super();
    const linear = (inputs: number, outputs: number) => new Linear(inputs, outputs, { bias, ...options });
    if (joined) {
      this.gate_up_proj = linear(width, 2 * inner);
    } else {
      this.gate_proj = linear(width, inner);
      this.up_proj = linear(width, inner);
    }
    this.down_proj = linear(inner, width);
    this.#activation = activation;
  }

  /** Keeps the shape of `x`, which is `[..., width]`. */
  forward(x: Tensor): Tensor {
    return scope(() => {
      const projected = [this.gate_proj, this.up_proj, this.gate_up_proj].flatMap((layer) => layer?.forward(x) ?? []);
      return this.down_proj.forward(gated(projected, this.#activation));
    });
  }
}

/** activation(gate) · up, from those two or from one tensor that has them side by side. */
export function gated(projected: readonly Tensor[], activation: Activation): Tensor {
  const [gate, up] = projected.length === 1 ? projected[0].chunk(2, -1) : projected;
  return activation(gate).mul(up);
}
