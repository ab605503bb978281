import { ArgumentError, type Device, defaultDevice, FormatError, ShapeError, type Tensor } from '@tensorloom/core';
import { checkOptions } from '@tensorloom/core/backend';
import { openRepository, type RepositoryOptions } from '@tensorloom/io';
import type { Architecture } from './architecture.js';
import { Config } from './config.js';
import { gpt2 } from './gpt2.js';
import type { LanguageModel } from './language-model.js';

/** Options of {@link loadModel}. */
export interface LoadModelOptions extends RepositoryOptions {
  /** Default: the default device. */
  device?: Device;
  /** What the weights become, whatever the file holds. Default: `'float32'`. */
  dtype?: 'float16' | 'float32' | 'float64';
}

const REPOSITORY_OPTIONS = ['revision', 'cacheDir', 'endpoint', 'token', 'retries', 'onProgress', 'signal'] as const;
const OPTIONS = ['device', 'dtype', 'quantize', ...REPOSITORY_OPTIONS] as const;

/** By the `model_type` of `config.json`. */
const ARCHITECTURES: Record<string, Architecture> = { gpt2 };

/**
 * Loads a model as it is published: from a folder, the URL of one, or the Hugging Face hub. It comes in evaluation mode.
 * An unknown architecture, an unsupported setting, or weights that do not fit the config are a `FormatError`.
 *
 * @example
 * const model = await loadModel('openai-community/gpt2', { dtype: 'float16' });
 */
export async function loadModel(hubIdOrFolder: string | URL, options: LoadModelOptions = {}): Promise<LanguageModel> {
  const given = checkOptions<LoadModelOptions & { quantize?: unknown }>('loadModel', options, [...OPTIONS]);
  const { device = defaultDevice(), dtype = 'float32', quantize, ...repositoryOptions } = given;
  if (quantize) throw new ArgumentError('loadModel: quantize is not supported');
  const repository = await openRepository(hubIdOrFolder, repositoryOptions);

  const config = new Config(await repository.readJson('config.json'), `config.json of ${hubIdOrFolder}`);
  const architecture = config.choice('model_type', ARCHITECTURES);
  config.requireOff('quantization_config', 'auto_map');
  const { rename, build } = architecture(config);

  const generation = new Config(
    (await repository.readJsonIfPresent('generation_config.json')) ?? {},
    `generation_config.json of ${hubIdOrFolder}`,
  );
  const stopTokens = generation.ids('eos_token_id') ?? config.ids('eos_token_id') ?? [];

  const filter = (name: string) => rename(name) !== undefined;
  const { tensors } = await repository.loadSafetensors('model.safetensors', { device, dtype, filter });
  let model: LanguageModel | undefined;
  try {
    const weights = new Map<string, Tensor>();
    for (const [name, tensor] of tensors) {
      const key = rename(name) ?? name;
      if (weights.has(key)) throw new FormatError(`The weights of ${hubIdOrFolder} hold ${key} under two names`);
      weights.set(key, tensor);
    }
    // The model starts without memory of its own, and then shares that of the weights.
    model = build(weights, { device, dtype, initialize: false }, stopTokens);
    model.loadStateDict(weights);
    return model.eval();
  } catch (cause) {
    model?.dispose();
    if (!(cause instanceof ShapeError || cause instanceof ArgumentError)) throw cause;
    throw new FormatError(`The weights of ${hubIdOrFolder} do not match its config.json. ${cause.message}`, { cause });
  } finally {
    for (const tensor of tensors.values()) tensor.dispose();
  }
}
