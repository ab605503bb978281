import { readWritingSettings } from '../../loading/generation-settings.js';
import type { Architecture } from '../../model/architecture.js';
import type { Config } from '../../model/config.js';
import type { Seq2SeqModel } from '../../model/seq2seq-model.js';
import { T5 } from './seq2seq.js';
import { readSettings } from './settings.js';

/** Copies of the embedding, and a bias that the first checkpoints carry and nothing uses. */
const UNUSED = /\.embed_tokens\.weight$|\.EncDecAttention\.relative_attention_bias\.weight$/;

const WRITERS = ['T5ForConditionalGeneration', 'T5WithLMHeadModel', 'T5Model'];

const seq2seq: Architecture<'seq2seq', Seq2SeqModel> = {
  kind: 'seq2seq',
  overflowsFloat16: true,
  async plan(given: Config, folder) {
    given.requireAnyOf('architectures', WRITERS);
    const config = given.withDefaults({ eos_token_id: 1, decoder_start_token_id: 0 });
    const settings = readSettings(config);
    const writing = await readWritingSettings(config, folder, settings);
    return {
      rename: (name) => (UNUSED.test(name) ? undefined : name),
      embedding: 'shared.weight',
      head: { weight: 'lm_head.weight', tied: settings.tied },
      build: (options, { tied }) => new T5({ ...settings, ...writing, tied }, options),
    };
  },
};

export const t5 = [seq2seq];
