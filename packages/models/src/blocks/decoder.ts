import { ArgumentError, arange, type Device, defaultDevice, scope, type Tensor } from '@tensorloom/core';
import { checkOptions, describe } from '@tensorloom/core/toolkit';
import { KVCache, type KVCacheOptions, type LayerOptions, Module } from '@tensorloom/nn';
import { dropStep } from '../generation/step.js';
import type { ModelFolder } from '../model/architecture.js';
import type { Config } from '../model/config.js';
import { requireIds, requireInContext } from '../model/inputs.js';
import type { ForwardOptions, LanguageModel } from '../model/language-model.js';

const FORWARD_OPTIONS: (keyof ForwardOptions)[] = ['cache', 'lastOnly', 'onAttention'];

export interface DecoderSettings {
  vocabSize: number;
  contextLength: number;
  stopTokens: readonly number[];
  layers: number;
  kvHeads: number;
  headDim: number;
}

export type AttentionObserver = ForwardOptions['onAttention'];

/** What language models share: the checks of their input, and their caches. A family adds the arithmetic. */
export abstract class Decoder extends Module implements LanguageModel {
  readonly device: Device;
  readonly vocabSize: number;
  readonly contextLength: number;
  readonly stopTokens: readonly number[];
  readonly #family: string;
  readonly #layers: number;
  readonly #cacheLayout;

  constructor(family: string, settings: DecoderSettings, { dtype, device = defaultDevice() }: LayerOptions) {
    super();
    this.device = device;
    this.vocabSize = settings.vocabSize;
    this.contextLength = settings.contextLength;
    this.stopTokens = settings.stopTokens;
    this.#family = family;
    this.#layers = settings.layers;
    this.#cacheLayout = { numKvHeads: settings.kvHeads, headDim: settings.headDim, dtype, device };
  }

  /** Ids `[batch, sequence]` to the last block's output. It runs in a scope, as `logits` does. */
  protected abstract hiddenStates(ids: Tensor, cache?: readonly KVCache[], observe?: AttentionObserver): Tensor;

  protected abstract logits(hiddenStates: Tensor): Tensor;

  forward(ids: Tensor, options: ForwardOptions = {}): Tensor {
    const { cache, lastOnly = false, onAttention } = checkOptions(this.#family, options, FORWARD_OPTIONS);
    requireIds(this.#family, ids);
    if (cache && (cache.length !== this.#layers || !cache.every?.((layer) => layer instanceof KVCache))) {
      throw new ArgumentError(
        `${this.#family}: cache must be a list of ${this.#layers} KVCaches, as createCache gives`,
      );
    }
    if (onAttention !== undefined && typeof onAttention !== 'function') {
      throw new ArgumentError(`${this.#family}: onAttention must be a function, but is ${describe(onAttention)}`);
    }
    // With this, positions can only run out when the cache does, and the cache reports that.
    requireInContext(this.#family, Math.max(ids.shape[1], cache?.[0].maxLength ?? 0), this.contextLength);

    const pass = () => {
      const states = this.hiddenStates(ids, cache, onAttention);
      return this.logits(lastOnly ? states.slice(null, [-1, null]) : states);
    };
    return scope(() => KVCache.inLockstep(cache || [], pass));
  }

  createCache(options: { batch?: number; maxLength?: number } = {}): KVCache[] {
    const { batch = 1, maxLength = this.contextLength } = checkOptions('createCache', options, ['batch', 'maxLength']);
    requireInContext(this.#family, maxLength, this.contextLength);
    return createCaches(this.#layers, { ...this.#cacheLayout, batch, maxLength });
  }

  override dispose(): void {
    super.dispose();
    dropStep(this);
  }
}

/** An empty cache for each layer, or on failure none. */
function createCaches(layers: number, options: KVCacheOptions): KVCache[] {
  const caches: KVCache[] = [];
  try {
    while (caches.length < layers) caches.push(new KVCache(options));
    return caches;
  } catch (error) {
    for (const cache of caches) cache.dispose();
    throw error;
  }
}

/** The rows of a table of positions for where in their text `ids` stand. Call it in a scope, before the ids are cached. */
export function positionEmbeddings(table: Tensor, ids: Tensor, cache?: readonly KVCache[]): Tensor {
  // Positions only run out when the cache does, and that has a check of its own.
  return table.take(positionsOf(ids, cache), 0, { outOfRange: 'ignore' });
}

function positionsOf(ids: Tensor, cache?: readonly KVCache[]): Tensor {
  const start = cache?.[0].length;
  // The position of a single token is the cache's length, with no kernel to compute it.
  if (start && ids.shape[1] === 1) return start;
  return arange(0, ids.shape[1], 1, { dtype: 'int32', device: ids.device }).add(start ?? 0);
}

export async function readStopTokens(config: Config, folder: ModelFolder): Promise<number[]> {
  // As in transformers, a generation_config.json decides alone, even if it names no token.
  const hasOwn = await folder.repository.readJsonIfPresent('generation_config.json');
  return (hasOwn ? await folder.config('generation_config.json') : config).ids('eos_token_id') ?? [];
}

/** Throws unless each position attends to itself and all before it. transformers heeds these settings in any family. */
export function requireCausal(config: Config): void {
  if (!config.flag('is_causal', true)) config.refuse('is_causal', 'only causal attention is supported');
  config.requireOff('sliding_window', 'attention_chunk_size');
  config.requireAllOf('layer_types', ['full_attention']);
}
