import type { Repository } from '@tensorloom/io';
import { pickGenerationConfig } from '../model/generation-config.js';
import { pickSamplingConfig } from '../model/sampling-config.js';

/** As in transformers, `config.json` counts only in a folder that has no `generation_config.json`. */
export async function readGenerationSettings(repository: Repository) {
  const own = await repository.readJsonIfPresent('generation_config.json');
  const json = own ?? (await repository.readJson('config.json'));
  return { generationConfig: pickGenerationConfig(json), samplingConfig: pickSamplingConfig(json) };
}
