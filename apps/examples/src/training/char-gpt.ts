import { type Device, scope, type Tensor } from '@tensorloom/core';
import { type AttentionOptions, Embedding, LayerNorm, Linear, Module, TransformerEncoderLayer } from '@tensorloom/nn';

export const HEAD_WIDTH = 16;

export interface Architecture {
  layers: number;
  /** A multiple of `HEAD_WIDTH`. */
  width: number;
  dropout: number;
}

/** A GPT that predicts the next character. */
export class CharGPT extends Module {
  readonly characters: Embedding;
  readonly blocks: TransformerEncoderLayer[];
  readonly norm: LayerNorm;
  readonly head: Linear;

  constructor(alphabetSize: number, { layers, width, dropout }: Architecture, device?: Device) {
    super();
    const options = { dimFeedforward: 2 * width, dropout, normFirst: true, rope: { base: 100 }, device };
    this.characters = new Embedding(alphabetSize, width, { device });
    this.blocks = Array.from({ length: layers }, () => new TransformerEncoderLayer(width, width / HEAD_WIDTH, options));
    this.norm = new LayerNorm(width, { device });
    this.head = new Linear(width, alphabetSize, { device });
  }

  /** int32 `[batch, length]` to logits `[batch · length, alphabetSize]`. */
  forward(ids: Tensor): Tensor {
    return scope(() => {
      const embedded = this.characters.forward(ids);
      const hidden = this.blocks.reduce((x, block) => block.forward(x, { causal: true }), embedded);
      return this.head.forward(this.norm.forward(hidden)).reshape([ids.size, -1]);
    });
  }

  /**
   * int32 `[length]` to each block's attention weights, `[heads, length, length]`. `mask` bears on those alone: the
   * blocks pass on what they always do.
   */
  attentionWeights(ids: Tensor, mask: AttentionOptions): Tensor[] {
    return scope(() => {
      let hidden = this.characters.forward(ids);
      return this.blocks.map((block) => {
        const normed = block.norm1.forward(hidden);
        hidden = block.forward(hidden, { causal: true });
        return block.self_attn.forward(normed, { ...mask, needWeights: true, averageAttnWeights: false }).weights;
      });
    });
  }
}
