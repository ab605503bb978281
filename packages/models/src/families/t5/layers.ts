import { scope, type Tensor } from '@tensorloom/core';
import { Embedding, type LayerOptions, Linear, Module, RMSNorm } from '@tensorloom/nn';
import type { Activation } from '../../blocks/activations.js';
import { joinHeads, splitHeads } from '../../blocks/attention.js';
import { gated } from '../../blocks/feed-forward.js';
import type { Settings } from './settings.js';

// Fields are named as in the published checkpoints, since a module's state takes its names from them.

/** Each `[batch, heads, positions, headDim]`. */
export type Keys = { readonly keys: Tensor; readonly values: Tensor };
export type Attend = (q: Tensor, k: Tensor, v: Tensor) => Tensor;

export const normOf = ({ width, eps }: Settings, options: LayerOptions) => new RMSNorm(width, { eps, ...options });

const linear = (inputs: number, outputs: number, options: LayerOptions) =>
  new Linear(inputs, outputs, { bias: false, ...options });

class Attention extends Module {
  readonly q: Linear;
  readonly k: Linear;
  readonly v: Linear;
  readonly o: Linear;
  /** The first layer of a stack holds it for all. */
  declare relative_attention_bias?: Embedding;
  readonly #headDim: number;

  constructor({ width, heads, headDim }: Settings, options: LayerOptions) {
    super();
    this.q = linear(width, heads * headDim, options);
    this.k = linear(width, heads * headDim, options);
    this.v = linear(width, heads * headDim, options);
    this.o = linear(heads * headDim, width, options);
    this.#headDim = headDim;
  }

  keysOf(x: Tensor): Keys {
    return scope(() => ({
      keys: splitHeads(this.k.forward(x), this.#headDim),
      values: splitHeads(this.v.forward(x), this.#headDim),
    }));
  }

  forward(x: Tensor, { keys, values }: Keys, attend: Attend): Tensor {
    return scope(() => this.o.forward(joinHeads(attend(splitHeads(this.q.forward(x), this.#headDim), keys, values))));
  }
}

class SelfAttentionLayer extends Module {
  readonly SelfAttention: Attention;
  readonly layer_norm: RMSNorm;

  constructor(settings: Settings, options: LayerOptions, isFirst: boolean) {
    super();
    this.SelfAttention = new Attention(settings, options);
    if (isFirst) this.SelfAttention.relative_attention_bias = new Embedding(settings.buckets, settings.heads, options);
    this.layer_norm = normOf(settings, options);
  }

  forward(x: Tensor, attend: Attend): Tensor {
    return scope(() => {
      const normed = this.layer_norm.forward(x);
      return x.add(this.SelfAttention.forward(normed, this.SelfAttention.keysOf(normed), attend));
    });
  }
}

class CrossAttentionLayer extends Module {
  readonly EncDecAttention: Attention;
  readonly layer_norm: RMSNorm;

  constructor(settings: Settings, options: LayerOptions) {
    super();
    this.EncDecAttention = new Attention(settings, options);
    this.layer_norm = normOf(settings, options);
  }

  forward(x: Tensor, input: Keys, attend: Attend): Tensor {
    return scope(() => x.add(this.EncDecAttention.forward(this.layer_norm.forward(x), input, attend)));
  }
}

class FeedForward extends Module {
  declare readonly wi?: Linear;
  declare readonly wi_0?: Linear;
  declare readonly wi_1?: Linear;
  declare readonly wo: Linear;
  readonly #activation: Activation;

  constructor({ width, inner, isGated, activation }: Settings, options: LayerOptions) {
    super();
    if (isGated) {
      this.wi_0 = linear(width, inner, options);
      this.wi_1 = linear(width, inner, options);
    } else {
      this.wi = linear(width, inner, options);
    }
    this.wo = linear(inner, width, options);
    this.#activation = activation;
  }

  forward(x: Tensor): Tensor {
    return scope(() => {
      const projected = [this.wi, this.wi_0, this.wi_1].flatMap((layer) => layer?.forward(x) ?? []);
      return this.wo.forward(this.wi ? this.#activation(projected[0]) : gated(projected, this.#activation));
    });
  }
}

class FeedForwardLayer extends Module {
  readonly DenseReluDense: FeedForward;
  readonly layer_norm: RMSNorm;

  constructor(settings: Settings, options: LayerOptions) {
    super();
    this.DenseReluDense = new FeedForward(settings, options);
    this.layer_norm = normOf(settings, options);
  }

  forward(x: Tensor): Tensor {
    return scope(() => x.add(this.DenseReluDense.forward(this.layer_norm.forward(x))));
  }
}

export class EncoderBlock extends Module {
  readonly layer: [SelfAttentionLayer, FeedForwardLayer];

  constructor(settings: Settings, options: LayerOptions, isFirst: boolean) {
    super();
    this.layer = [new SelfAttentionLayer(settings, options, isFirst), new FeedForwardLayer(settings, options)];
  }

  forward(x: Tensor, attend: Attend): Tensor {
    const [toSelf, feedForward] = this.layer;
    return scope(() => feedForward.forward(toSelf.forward(x, attend)));
  }
}

export class DecoderBlock extends Module {
  readonly layer: [SelfAttentionLayer, CrossAttentionLayer, FeedForwardLayer];

  constructor(settings: Settings, options: LayerOptions, isFirst: boolean) {
    super();
    this.layer = [
      new SelfAttentionLayer(settings, options, isFirst),
      new CrossAttentionLayer(settings, options),
      new FeedForwardLayer(settings, options),
    ];
  }

  forward(x: Tensor, attendToSelf: Attend, input: Keys, attendToInput: Attend): Tensor {
    const [toSelf, toInput, feedForward] = this.layer;
    return scope(() => feedForward.forward(toInput.forward(toSelf.forward(x, attendToSelf), input, attendToInput)));
  }
}
