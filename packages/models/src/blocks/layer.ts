import { scope, type Tensor } from '@tensorloom/core';
import { type LayerOptions, Module } from '@tensorloom/nn';
import type { LayerPass } from './attention.js';
import type { NormMaker, Sublayer } from './norms.js';

/** A module that attends: a model's layer, or the attention in one. It keeps the shape of `x`, `[batch, sequence, width]`. */
export interface AttendingLayer extends Module {
  forward(x: Tensor, pass: LayerPass): Tensor;
}

/** What a {@link DecoderLayer} is made of. It owns the two modules. */
export interface LayerParts {
  width: number;
  norm: NormMaker;
  attention: AttendingLayer;
  feedForward: Sublayer;
  /** Whether the result of each half is normed too, before it is added, as in Gemma. Default: `false`. */
  normsResults?: boolean;
}

/** Attention and then a feed-forward block, each after a norm and added to its input. Its fields have the names of transformers. */
export class DecoderLayer extends Module {
  declare readonly input_layernorm: Sublayer;
  declare readonly self_attn: AttendingLayer;
  /** It norms the result of attention if results are normed, and otherwise the input of `mlp`. */
  declare readonly post_attention_layernorm: Sublayer;
  declare readonly pre_feedforward_layernorm?: Sublayer;
  declare readonly mlp: Sublayer;
  declare readonly post_feedforward_layernorm?: Sublayer;

  constructor({ width, norm, attention, feedForward, normsResults }: LayerParts, options: LayerOptions = {}) {
    super();
    this.input_layernorm = norm(width, options);
    this.self_attn = attention;
    this.post_attention_layernorm = norm(width, options);
    if (normsResults) this.pre_feedforward_layernorm = norm(width, options);
    this.mlp = feedForward;
    if (normsResults) this.post_feedforward_layernorm = norm(width, options);
  }

  forward(x: Tensor, pass: LayerPass): Tensor {
    const { post_attention_layernorm: between, pre_feedforward_layernorm: before } = this;
    return scope(() => {
      const attended = this.self_attn.forward(this.input_layernorm.forward(x), pass);
      const halfway = x.add(before ? between.forward(attended) : attended);
      const fed = this.mlp.forward((before ?? between).forward(halfway));
      return halfway.add(this.post_feedforward_layernorm?.forward(fed) ?? fed);
    });
  }
}
