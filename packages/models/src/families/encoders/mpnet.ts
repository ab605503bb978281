import { arange, type Tensor, where } from '@tensorloom/core';
import { type AttentionOptions, Embedding } from '@tensorloom/nn';
import type { EncoderSetup } from '../../blocks/encoders/encoder.js';
import { encoderFamily } from '../../blocks/encoders/family.js';
import type { Padding } from '../../blocks/encoders/padding.js';
import { BERT_NAMES, PostNormEncoder, type PostNormSettings, readPostNorm } from '../../blocks/encoders/post-norm.js';
import { SEQUENCE_HEAD } from './roberta.js';

// transformers uses these two whatever the config says.
const PAD_ID = 1;
const BUCKETS = 32;

const NAMES = {
  query: 'attention.attn.q',
  key: 'attention.attn.k',
  value: 'attention.attn.v',
  output: 'attention.attn.o',
  attentionNorm: 'attention.LayerNorm',
};

/** Each direction has half of the buckets: one for each distance below 8, and then two for each doubling. */
function bucketsOf(keyLessQuery: Tensor): Tensor {
  const distance = keyLessQuery.abs();
  // The margin keeps a power of two in its bucket, however the device rounds the logarithm.
  const far = distance.maximum(8).log2().mul(2).add(2.001).cast('int32');
  const bucket = where(distance.less(8), distance, far.minimum(BUCKETS / 2 - 1));
  return where(keyLessQuery.greater(0), bucket.add(BUCKETS / 2), bucket);
}

/** RoBERTa without token types, and with a bias on attention's scores that depends on how far a key is from its query. */
class MPNet extends PostNormEncoder {
  readonly 'encoder.relative_attention_bias': Embedding;

  constructor(settings: PostNormSettings, setup: EncoderSetup) {
    super(settings, setup);
    this['encoder.relative_attention_bias'] = new Embedding(BUCKETS, settings.heads, setup.options);
  }

  protected override attentionFor({ mask, keyLengths }: Padding, length: number): AttentionOptions {
    const columns = arange(0, length, 1, { dtype: 'int32', device: this.device });
    const table = this['encoder.relative_attention_bias'].weight.transpose();
    const bias = table.take(bucketsOf(columns.sub(columns.unsqueeze(1))), 1, { outOfRange: 'ignore' }).unsqueeze(0);
    return { mask: mask ? where(mask, bias, Number.NEGATIVE_INFINITY) : bias, keyLengths };
  }
}

export const mpnet = /* @__PURE__ */ encoderFamily({
  name: 'MPNet',
  prefix: 'mpnet',
  headLayers: ['pooler', 'lm_head'],
  compiles: true,
  read(config) {
    config.requireAllOf('relative_attention_num_buckets', [BUCKETS]);
    const usual = readPostNorm(config.withDefaults({ vocab_size: 30527 }), PAD_ID);
    const settings = { ...usual, tokenTypes: 0, names: { ...BERT_NAMES, ...NAMES } };
    return { ...settings, tasks: { sequence: SEQUENCE_HEAD }, build: (setup) => new MPNet(settings, setup) };
  },
});
