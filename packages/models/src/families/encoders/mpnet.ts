import { arange, tensor, where } from '@tensorloom/core';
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
function bucketOf(keyLessQuery: number): number {
  const distance = Math.abs(keyLessQuery);
  const bucket = distance < 8 ? distance : Math.min(8 + Math.floor(2 * Math.log2(distance / 8)), BUCKETS / 2 - 1);
  return keyLessQuery > 0 ? BUCKETS / 2 + bucket : bucket;
}

/** RoBERTa without token types, and with a bias on attention's scores that depends on how far a key is from its query. */
class MPNet extends PostNormEncoder {
  readonly 'encoder.relative_attention_bias': Embedding;

  constructor(settings: PostNormSettings, setup: EncoderSetup) {
    super(settings, setup);
    this['encoder.relative_attention_bias'] = new Embedding(BUCKETS, settings.heads, setup.options);
  }

  protected override attentionFor({ mask, keyLengths }: Padding, length: number): AttentionOptions {
    const { device } = this;
    const buckets = Int32Array.from({ length: 2 * length }, (_, index) => bucketOf(index - length));
    const table = this['encoder.relative_attention_bias'].weight.transpose();
    const byOffset = table.take(tensor(buckets, { device }), 1, { outOfRange: 'ignore' });
    const columns = arange(0, length, 1, { dtype: 'int32', device });
    const bias = byOffset.take(columns.sub(columns.unsqueeze(1)).add(length), 1, { outOfRange: 'ignore' }).unsqueeze(0);
    return { mask: mask ? where(mask, bias, Number.NEGATIVE_INFINITY) : bias, keyLengths };
  }
}

export const mpnet = /* @__PURE__ */ encoderFamily({
  name: 'MPNet',
  prefix: 'mpnet',
  headLayers: ['pooler', 'lm_head'],
  read(config) {
    config.requireAllOf('relative_attention_num_buckets', [BUCKETS]);
    const usual = readPostNorm(config.withDefaults({ vocab_size: 30527 }), PAD_ID);
    const settings = { ...usual, tokenTypes: 0, names: { ...BERT_NAMES, ...NAMES } };
    return { ...settings, tasks: { sequence: SEQUENCE_HEAD }, build: (setup) => new MPNet(settings, setup) };
  },
});
