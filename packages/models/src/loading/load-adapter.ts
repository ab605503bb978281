import { ArgumentError, FormatError, type Tensor } from '@tensorloom/core';
import { describe, formatShape } from '@tensorloom/core/toolkit';
import { openRepository, type RepositoryOptions, type RepositorySource } from '@tensorloom/io';
import { applyLora, Module, type Projection, projectionsOf } from '@tensorloom/nn';
import { ADAPTER_CONFIG, ADAPTER_WEIGHTS, type Adapter, AdapterConfig } from './adapter-config.js';
import { origins } from './origin.js';

const FACTOR = /^base_model\.model\.(.+)\.lora_([AB])\.weight$/;

/** What an adapter holds for one layer, which transformers calls `module`. */
interface Factors {
  readonly module: string;
  A?: Tensor;
  B?: Tensor;
}

/**
 * Gives a model the factors of a LoRA adapter from PEFT, as `applyLora` would, and does not merge them. So they can be trained
 * further, and the weights may be packed. An adapter that holds more than factors of linear layers is a `FormatError`.
 */
export async function loadAdapter<Model extends Module>(
  model: Model,
  hubIdOrFolder: RepositorySource,
  options: RepositoryOptions = {},
): Promise<Model> {
  if (!(model instanceof Module)) throw new ArgumentError(`loadAdapter: expected a model, not ${describe(model)}`);
  const repository = await openRepository(hubIdOrFolder, options);
  const device = [...model.stateDict().values()][0]?.device;
  const { settings, tensors } = await repository.together(async () => ({
    settings: new AdapterConfig(await repository.readJson(ADAPTER_CONFIG), repository.name),
    ...(await repository.loadSafetensors(ADAPTER_WEIGHTS, { device, dtype: 'float32' })),
  }));
  try {
    applyFactors(model, { repository, settings }, tensors);
    return model;
  } finally {
    for (const tensor of tensors.values()) tensor.dispose();
  }
}

/** Gives each layer its factors, and freezes all else. The tensors stay the caller's. */
export function applyFactors(
  model: Module,
  { repository, settings }: Adapter,
  tensors: ReadonlyMap<string, Tensor>,
): void {
  const refuse = (fault: string): never => {
    throw new FormatError(`The adapter in ${repository.name} cannot be applied: ${fault}`);
  };
  settings.config.requireOff('use_dora');
  const dropout = settings.config.number('lora_dropout', 0);
  if (dropout > 1) settings.config.refuse('lora_dropout', 'it must be from 0 to 1');
  // All is checked before the first layer changes.
  const changes = [...factorsByLayer(model, tensors, refuse)].map(([layer, { module, A, B }]) => {
    settings.requireTarget(module);
    const rank = settings.rankOf(module);
    const alpha = settings.scaleOf(module) * rank || settings.config.refuse('lora_alpha', 'it must be above 0');
    const [outputs, inputs] = layer.isTransposed ? layer.weight.shape.toReversed() : layer.weight.shape;
    const wanted = `${formatShape([rank, inputs])} and ${formatShape([outputs, rank])}`;
    const found = [A, B].map((factor) => (factor ? formatShape(factor.shape) : 'missing')).join(' and ');
    if (!A || !B || found !== wanted) return refuse(`its factors for ${module} are ${found}, but must be ${wanted}`);
    if (layer.appliedLora) throw new ArgumentError(`loadAdapter: ${module} has LoRA already`);
    return { layer, rank, alpha, A, B };
  });
  model.freeze((name) => !/(^|\.)lora_[AB]\.weight$/.test(name));
  for (const { layer, rank, alpha, A, B } of changes) {
    applyLora(layer, { rank, alpha, dropout });
    layer.loadStateDict(new Map(Object.entries({ 'lora_A.weight': A, 'lora_B.weight': B })), { strict: false });
  }
}

function factorsByLayer(model: Module, tensors: ReadonlyMap<string, Tensor>, refuse: (fault: string) => never) {
  const layers = projectionsOf(model);
  const rename = origins.get(model)?.blueprint.rename ?? ((name: string) => name);
  const byLayer = new Map<Projection, Factors>();
  if (tensors.size === 0) refuse('it holds no tensors');
  for (const [key, tensor] of tensors) {
    const [, module, factor] =
      FACTOR.exec(key) ?? refuse(`${key} is no factor of a linear layer. Merge it, with loadModel(base, { adapter })`);
    const name = rename(`${module}.weight`)?.replace(/\.weight$/, '');
    const layer = layers.get(name ?? module) ?? refuse(`it changes ${module}, which is no linear layer of the model`);
    byLayer.set(layer, { module, ...byLayer.get(layer), [factor]: tensor });
  }
  return byLayer;
}
