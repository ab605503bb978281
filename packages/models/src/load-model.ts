import { ArgumentError, type Device, defaultDevice, FormatError, ShapeError, type Tensor } from '@tensorloom/core';
import { checkOptions, describe } from '@tensorloom/core/backend';
import { openRepository, type RepositoryOptions } from '@tensorloom/io';
import type { Module } from '@tensorloom/nn';
import type { Architecture, ModelFolder } from './architecture.js';
import { ARCHITECTURES, type ModelKind, type ModelOfKind } from './architectures.js';
import { Config } from './config.js';
import type { LanguageModel } from './language-model.js';

/** Options of {@link loadModel}. */
export interface LoadModelOptions extends RepositoryOptions {
  /** Default: the default device. */
  device?: Device;
  /** What the weights become, whatever the file holds. Default: `'float32'`. */
  dtype?: 'float16' | 'float32' | 'float64';
}

const REPOSITORY_OPTIONS = ['revision', 'cacheDir', 'endpoint', 'token', 'retries', 'onProgress', 'signal'] as const;
const OPTIONS = ['kind', 'device', 'dtype', 'quantize', ...REPOSITORY_OPTIONS] as const;

/**
 * Loads a model as it is published: from a folder, the URL of one, or the Hugging Face hub. It comes in evaluation mode.
 * An unknown architecture, an unsupported setting, or weights that do not fit the config are a `FormatError`.
 * It gives whatever the folder holds, and is typed as a language model. With `kind`, it is typed as that kind, and a
 * folder that holds another is a `FormatError`.
 *
 * @example
 * const model = await loadModel('openai-community/gpt2', { dtype: 'float16' });
 */
export function loadModel<Kind extends ModelKind>(
  hubIdOrFolder: string | URL,
  options: LoadModelOptions & { kind: Kind },
): Promise<ModelOfKind<Kind>>;
export function loadModel(hubIdOrFolder: string | URL, options?: LoadModelOptions): Promise<LanguageModel>;
export async function loadModel(
  hubIdOrFolder: string | URL,
  options: LoadModelOptions & { kind?: ModelKind; quantize?: unknown } = {},
): Promise<Module> {
  const given = checkOptions('loadModel', options, [...OPTIONS]);
  const { kind, device = defaultDevice(), dtype = 'float32', quantize, ...repositoryOptions } = given;
  if (quantize) throw new ArgumentError('loadModel: quantize is not supported');
  const kinds = new Set(Object.values(ARCHITECTURES).map((architecture) => architecture.kind));
  if (kind !== undefined && !kinds.has(kind)) {
    throw new ArgumentError(`loadModel: kind must be one of ${[...kinds].join(', ')}, but is ${describe(kind)}`);
  }

  const repository = await openRepository(hubIdOrFolder, repositoryOptions);
  const folder: ModelFolder = {
    repository,
    config: async (file) => new Config(await repository.readJson(file), `${file} of ${hubIdOrFolder}`),
    optionalConfig: async (file) =>
      new Config((await repository.readJsonIfPresent(file)) ?? {}, `${file} of ${hubIdOrFolder}`),
  };
  const config = await folder.config('config.json');
  const architecture = config.choice<Architecture<ModelKind, Module>>('model_type', ARCHITECTURES);
  if (kind !== undefined && kind !== architecture.kind) {
    config.refuse('model_type', `that is of the kind '${architecture.kind}', and '${kind}' is needed`);
  }
  config.requireOff('quantization_config', 'auto_map');
  const { rename, head, build } = await architecture.plan(config, folder);

  const filter = (name: string) => rename(name) !== undefined;
  const { tensors } = await repository.loadSafetensors('model.safetensors', { device, dtype, filter });
  let model: Module | undefined;
  try {
    const weights = new Map<string, Tensor>();
    for (const [name, tensor] of tensors) {
      const key = rename(name) ?? name;
      if (weights.has(key)) throw new FormatError(`The weights of ${hubIdOrFolder} hold ${key} under two names`);
      weights.set(key, tensor);
    }
    const shared = head && weights.get(head.weight);
    if (shared && head.tiedTo && !weights.has(head.tiedTo)) weights.set(head.tiedTo, shared).delete(head.weight);
    const tied = head?.tiedTo !== undefined && !weights.has(head.weight);
    // The model starts without memory of its own, and then shares that of the weights.
    model = build({ device, dtype, initialize: false }, { tied });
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
