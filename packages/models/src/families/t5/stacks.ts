import { arange, keep, scope, type Tensor, tensor, where } from '@tensorloom/core';
import { type Embedding, type LayerOptions, Module, type RMSNorm, scaledDotProductAttention } from '@tensorloom/nn';
import type { Padding } from '../../blocks/encoders/padding.js';
import type { Pass } from '../../blocks/pass.js';
import { throughBlocks } from '../../blocks/stack.js';
import { bucketsOfOffsets } from './buckets.js';
import { type Attend, DecoderBlock, EncoderBlock, type Keys, normOf } from './layers.js';
import type { Settings } from './settings.js';

/** What a decoder needs of its input: the keys and values for each of its layers. */
export type Input = Padding & { readonly layers: readonly Keys[] };

/** T5 does not divide its scores by the root of the head's width. */
const scale = 1;

const UNCHECKED = { outOfRange: 'ignore' } as const;

/** What the encoder and the decoder share. */
abstract class Stack<Block extends EncoderBlock | DecoderBlock> extends Module {
  readonly block: Block[];
  readonly final_layer_norm: RMSNorm;
  /** Keys that are further from their query than this have the bucket of those at this distance. */
  readonly #reach: number;
  readonly #buckets: Tensor;

  constructor(blocks: Block[], isDecoder: boolean, settings: Settings, options: LayerOptions) {
    super();
    this.block = blocks;
    this.final_layer_norm = normOf(settings, options);
    this.#reach = Math.min(settings.maxDistance, settings.contextLength);
    this.#buckets = keep(tensor(bucketsOfOffsets(settings, this.#reach, isDecoder), { device: options.device }));
  }

  /** What is added to the scores of queries at these positions, `[rows, queries]`: `[rows, heads, queries, keys]`. */
  protected positionBias(positions: Tensor, keys: number): Tensor {
    const { weight } = this.block[0].layer[0].SelfAttention.relative_attention_bias as Embedding;
    return scope(() => {
      const offsets = arange(0, keys, 1, { dtype: 'int32', device: weight.device }).sub(positions.unsqueeze(2));
      const buckets = this.#buckets.take(offsets.clamp(-this.#reach, this.#reach).add(this.#reach), 0, UNCHECKED);
      return weight.transpose().take(buckets, 1, UNCHECKED).transpose(0, 1);
    });
  }

  override dispose(): void {
    super.dispose();
    this.#buckets.dispose();
  }
}

export class EncoderStack extends Stack<EncoderBlock> {
  constructor(settings: Settings, options: LayerOptions) {
    const blocks = Array.from(
      { length: settings.encoderLayers },
      (_, i) => new EncoderBlock(settings, options, i === 0),
    );
    super(blocks, false, settings, options);
  }

  /** Keeps the shape of `embedded`, `[batch, sequence, width]`, and frees it. */
  forward(embedded: Tensor, { mask, keyLengths }: Padding): Tensor {
    return scope(() => {
      const count = embedded.shape[1];
      const positions = arange(0, count, 1, { dtype: 'int32', device: embedded.device });
      const bias = this.positionBias(positions.unsqueeze(0), count);
      const options = { scale, mask: mask ? where(mask, bias, Number.NEGATIVE_INFINITY) : bias, keyLengths };
      const attend: Attend = (q, k, v) => scaledDotProductAttention(q, k, v, options);
      const last = throughBlocks(embedded, this.block, (block, x) => block.forward(x, attend));
      return this.final_layer_norm.forward(last);
    });
  }
}

export class DecoderStack extends Stack<DecoderBlock> {
  constructor(settings: Settings, options: LayerOptions) {
    const blocks = Array.from(
      { length: settings.decoderLayers },
      (_, i) => new DecoderBlock(settings, options, i === 0),
    );
    super(blocks, true, settings, options);
  }

  /** For each layer, the keys and values of the encoder's output. */
  keysOf(encoded: Tensor): Keys[] {
    return this.block.map(({ layer }) => layer[1].EncDecAttention.keysOf(encoded));
  }

  /** Keeps the shape of `embedded`, `[batch, written, width]`, and frees it. */
  forward(embedded: Tensor, { layers, mask, keyLengths }: Input, pass: Pass): Tensor {
    return scope(() => {
      const bias = this.positionBias(pass.positions().reshape([-1, embedded.shape[1]]), pass.keyCount);
      const attendToInput: Attend = (q, k, v) => scaledDotProductAttention(q, k, v, { scale, mask, keyLengths });
      const last = throughBlocks(embedded, this.block, (block, x, index) => {
        const attendToSelf: Attend = (q, k, v) => pass.attend(index, q, k, v, { scale, bias });
        return block.forward(x, attendToSelf, layers[index], attendToInput);
      });
      return this.final_layer_norm.forward(last);
    });
  }
}
