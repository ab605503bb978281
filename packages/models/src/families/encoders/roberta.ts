import { tanh } from '@tensorloom/core';
import type { HeadSettings } from '../../blocks/encoders/classifier.js';
import { encoderFamily } from '../../blocks/encoders/family.js';
import { PostNormEncoder, readPostNorm } from '../../blocks/encoders/post-norm.js';

export const SEQUENCE_HEAD: HeadSettings = {
  dense: { name: 'classifier.dense', activation: tanh },
  output: 'classifier.out_proj',
};

/** BERT with positions that count from the pad id. The two families differ only in their tokenizers. */
function familyOf(name: string, usualVocabSize: number) {
  return encoderFamily({
    name,
    prefix: 'roberta',
    headLayers: ['pooler', 'lm_head'],
    compiles: true,
    read(config) {
      const settings = readPostNorm(
        config.withDefaults({ vocab_size: usualVocabSize }),
        config.count('pad_token_id', 1),
      );
      return {
        ...settings,
        tasks: { sequence: SEQUENCE_HEAD },
        build: (setup) => new PostNormEncoder(settings, setup),
      };
    },
  });
}

export const roberta = /* @__PURE__ */ familyOf('RoBERTa', 50265);
export const xlmRoberta = /* @__PURE__ */ familyOf('XLM-RoBERTa', 30522);
