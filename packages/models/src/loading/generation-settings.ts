import type { Repository } from '@tensorloom/io';
import { type GenerationConfig, pickGenerationConfig } from '../model/generation-config.js';

/** As in transformers, `config.json` counts only in a folder that has no `generation_config.json`. */
export async function readGenerationConfig(repository: Repository): Promise<GenerationConfig> {
  const json = await repository.readJsonIfPresent('generation_config.json');
  return pickGenerationConfig(json ?? (await repository.readJson('config.json')));
}
