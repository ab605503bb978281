import { ArgumentError } from '@tensorloom/core';
import type { ModelFolder } from '../../model/architecture.js';
import type { Config } from '../../model/config.js';
import type { Pooling, SentenceSettings } from '../../model/sentence-settings.js';

/** By the value of `pooling_mode`. */
const MODES: Record<string, Pooling> = { mean: 'mean', cls: 'cls', max: 'max', mean_sqrt_len_tokens: 'meanSqrtLength' };

/** Older folders have a flag for each mode. */
const MODE_FLAGS: Record<string, Pooling> = {
  pooling_mode_mean_tokens: 'mean',
  pooling_mode_cls_token: 'cls',
  pooling_mode_max_tokens: 'max',
  pooling_mode_mean_sqrt_len_tokens: 'meanSqrtLength',
};

const STAGES = ['Transformer', 'Pooling', 'Normalize'];

/** Reads what sentence-transformers saves beside a model. Without it, that library takes the mean, and so do we. */
export async function readSentenceSettings(folder: ModelFolder, contextLength: number): Promise<SentenceSettings> {
  const tokenizer = await folder.optionalConfig('tokenizer_config.json');
  // A tokenizer with no limit of its own has a huge one.
  const maxLength = Math.min(Math.ceil(tokenizer.positive('model_max_length', contextLength)), contextLength);
  const stages = await folder.optionalConfigs('modules.json');
  if (stages.length === 0) return { pooling: 'mean', normalize: false, maxLength, lowerCase: false };

  for (const [index, stage] of stages.entries()) {
    const type = stage.text('type', '');
    if (type.startsWith('sentence_transformers.') && type.endsWith(`.${STAGES[index]}`)) continue;
    stage.refuse('type', `the supported modules are ${STAGES.join(', ')}, in that order`);
  }
  const [encoder, pooler, normalizer] = stages;
  encoder.requireOff('path');
  if (!pooler) encoder.refuse('type', 'no Pooling module follows it');
  (await folder.optionalConfig('config_sentence_transformers.json')).requireOff('default_prompt_name', 'truncate_dim');

  const input = await folder.optionalConfig('sentence_bert_config.json');
  input.requireAllOf('transformer_task', ['feature-extraction']);
  input.requireOff('processing_kwargs');
  return {
    pooling: readPooling(await configOfStage(folder, pooler, '1_Pooling')),
    normalize: normalizer !== undefined,
    maxLength: Math.min(input.size('max_seq_length', maxLength, Number.MAX_SAFE_INTEGER), contextLength),
    lowerCase: input.flag('do_lower_case', false),
  };
}

function configOfStage(folder: ModelFolder, stage: Config, usualPath: string): Promise<Config> {
  return folder.config(`${stage.text('path', usualPath)}/config.json`).catch((error) => {
    if (error instanceof ArgumentError) stage.refuse('path', "it must name a folder inside the model's");
    throw error;
  });
}

function readPooling(config: Config): Pooling {
  if (config.isOn('pooling_mode')) return config.choice('pooling_mode', MODES);
  config.requireOff('pooling_mode_weightedmean_tokens', 'pooling_mode_lasttoken');
  const [first, second] = Object.keys(MODE_FLAGS).filter((flag) => config.flag(flag, false));
  if (second) config.refuse(second, `${first} is on as well, and only one mode is supported`);
  return first ? MODE_FLAGS[first] : 'mean';
}
