import { FileError, type OpenGgufOptions, openGguf, type Repository, type RepositorySource } from '@tensorloom/io';
import { configOf } from './config.js';
import { stopTokensOf, tokenizerOf, tokenizerSettingsOf } from './tokenizer.js';
import { readWeights } from './weights.js';

type Json = Record<string, unknown>;

/** Presents a GGUF file as the folder that transformers would have for its model, so that families need not know of it. */
export async function openGgufRepository(source: RepositorySource, options: OpenGgufOptions): Promise<Repository> {
  const file = await openGguf(source, options);
  let config: Promise<Json> | undefined;
  const readConfig = () => {
    config ??= configOf(file).then((settings) => ({ ...settings, eos_token_id: stopTokensOf(file) }));
    return config;
  };
  const files = new Map<string, () => Json | Promise<Json>>([
    ['config.json', readConfig],
    ['tokenizer.json', () => tokenizerOf(file)],
    ['tokenizer_config.json', () => tokenizerSettingsOf(file)],
  ]);
  const lack = (name: string): never => {
    throw new FileError(`${file.name} has no ${name}`);
  };
  return {
    name: file.name,
    isOnHub: false,
    readJson: async (name) => files.get(name)?.() ?? lack(name),
    readJsonIfPresent: async (name) => files.get(name)?.(),
    readJsonListIfPresent: async () => undefined,
    readTextIfPresent: async () => undefined,
    loadSafetensors: async (name) => lack(name),
    readWeights: async (receiver, how = {}) => readWeights(file, Number((await readConfig()).head_dim), receiver, how),
    together: (read) => read(),
  };
}
