import { FormatError } from '@tensorloom/core';
import type { GgufFile } from '@tensorloom/io';
import { Config } from '../model/config.js';

// A GGUF file's settings, as transformers' config.json would have them.

type Settings = Record<string, unknown>;

/** What a family's own settings follow from. */
interface Known {
  /** The metadata under the architecture's name. */
  readonly own: Config;
  readonly width: number;
  readonly heads: number;
  readonly headDim: number;
  readonly layers: number;
  readonly hasBias: (tensor: string) => boolean;
}

/** A file says 0 for none. */
const windowOf = (own: Config) => own.number('attention.sliding_window', 0) || null;

/** Gemma 3 27B, which is known by its depth, scales its queries otherwise than the rest. */
const GEMMA_27B_LAYERS = 62;

/** By `general.architecture`. What no file records is as llama.cpp assumes it. */
const FAMILIES: Record<string, (known: Known) => Settings> = {
  llama({ own, hasBias }) {
    own.requireOff('expert_count');
    const window = windowOf(own);
    if (window) return { model_type: 'mistral', sliding_window: window };
    return { model_type: 'llama', attention_bias: hasBias('attn_q'), mlp_bias: hasBias('ffn_up') };
  },
  qwen2: () => ({ model_type: 'qwen2' }),
  qwen3: ({ hasBias }) => ({ model_type: 'qwen3', attention_bias: hasBias('attn_q') }),
  qwen3moe: ({ own }) => ({
    model_type: 'qwen3_moe',
    num_experts: own.positive('expert_count'),
    num_experts_per_tok: own.positive('expert_used_count'),
    moe_intermediate_size: own.positive('expert_feed_forward_length'),
    norm_topk_prob: true,
  }),
  phi3: ({ own }) => ({ model_type: 'phi3', sliding_window: windowOf(own) }),
  gemma3({ own, width, heads, headDim, layers }) {
    const period = windowOf(own) ? own.size('attention.sliding_window_pattern', 6) : 1;
    return {
      model_type: 'gemma3_text',
      sliding_window: windowOf(own) ?? own.positive('context_length'),
      layer_types: Array.from({ length: layers }, (_, i) =>
        (i + 1) % period ? 'sliding_attention' : 'full_attention',
      ),
      rope_local_base_freq: own.positive('rope.freq_base_swa', 10_000),
      query_pre_attn_scalar: layers === GEMMA_27B_LAYERS ? width / heads : headDim,
      final_logit_softcapping: own.number('final_logit_softcapping', 0) || null,
    };
  },
};

/** The tensors that hold settings: what each of RoPE's frequencies is divided by. */
export const ROPE_FACTORS = {
  always: 'rope_freqs.weight',
  short: 'rope_factors_short.weight',
  long: 'rope_factors_long.weight',
};

/** The settings whose names start with `prefix` and a dot, without that. */
export function sectionOf({ metadata, name }: GgufFile, prefix: string): Config {
  const inside = Object.entries(metadata).filter(([key]) => key.startsWith(`${prefix}.`));
  // A message could not show a bigint.
  const entries = inside.map(([key, value]) => [
    key.slice(prefix.length + 1),
    typeof value === 'bigint' ? Number(value) : value,
  ]);
  return new Config(Object.fromEntries(entries), `${name}, ${prefix}`);
}

/** Throws at an architecture or a setting that cannot be honoured. */
export async function configOf(file: GgufFile): Promise<Settings> {
  const general = sectionOf(file, 'general');
  const family = general.choice('architecture', FAMILIES);
  general.requireAllOf('type', ['model']);
  const own = sectionOf(file, general.text('architecture', ''));
  const size = (key: string) => own.size(key, Number.NaN);
  const [width, heads] = [size('embedding_length'), size('attention.head_count')];
  const layers = own.layers('block_count', Number.NaN);
  const headDim = own.size('attention.key_length', Math.floor(width / heads));
  if (own.size('attention.value_length', headDim) !== headDim) {
    own.refuse('attention.value_length', `it must be that of the keys, ${headDim}`);
  }
  if (!own.flag('attention.causal', true)) own.refuse('attention.causal', 'only causal attention is supported');
  const embedding = file.tensors.get('token_embd.weight');
  if (!embedding) throw new FormatError(`${file.name} has no tensor "token_embd.weight", so it is no language model`);

  const turned = own.size('rope.dimension_count', headDim);
  const hasBias = (tensor: string) => file.tensors.has(`blk.0.${tensor}.bias`);
  return {
    vocab_size: embedding.shape[0],
    hidden_size: width,
    intermediate_size: size('feed_forward_length'),
    num_hidden_layers: layers,
    num_attention_heads: heads,
    num_key_value_heads: own.size('attention.head_count_kv', heads),
    head_dim: headDim,
    max_position_embeddings: size('context_length'),
    rms_norm_eps: own.positive('attention.layer_norm_rms_epsilon'),
    tie_word_embeddings: !file.tensors.has('output.weight'),
    rope_theta: own.positive('rope.freq_base', 10_000),
    ...(turned !== headDim && { partial_rotary_factor: turned / headDim }),
    ...family({ own, width, heads, headDim, layers, hasBias }),
    ...(await ropeScalingOf(file, own, turned / 2)),
  };
}

async function ropeScalingOf(file: GgufFile, own: Config, pairs: number): Promise<Settings> {
  const factorsIn = (name: string) => {
    if (file.tensors.get(name)?.shape.join() === String(pairs)) return file.readNumbers(name);
    throw new FormatError(`${file.name} must have a tensor "${name}" of ${pairs} numbers`);
  };
  const trained = own.size('rope.scaling.original_context_length', own.size('context_length', Number.NaN));
  const factor = own.number('rope.scaling.factor', own.number('rope.scale_linear', 0)) || 1;
  own.requireAllOf('rope.scaling.type', ['none', 'linear', 'yarn', 'longrope']);
  own.requireOff('rope.scaling.yarn_log_multiplier');
  const type = own.text('rope.scaling.type', 'linear');
  const isStretched = factor !== 1 && (type === 'linear' || type === 'yarn');
  const magnitude = own.positive('rope.scaling.attn_factor', 1);

  const { always, short, long } = ROPE_FACTORS;
  const has = (name: string) => file.tensors.has(name);
  if (isStretched && [always, short, long].some(has)) {
    own.refuse('rope.scaling.factor', 'the file also has a factor for each frequency');
  }
  if (has(short) || has(long)) {
    const factors = { short_factor: await factorsIn(short), long_factor: await factorsIn(long) };
    return {
      original_max_position_embeddings: trained,
      rope_scaling: { rope_type: 'longrope', ...factors, attention_factor: magnitude },
    };
  }
  if (magnitude !== 1) own.refuse('rope.scaling.attn_factor', 'only longrope may have one');
  if (has(always)) return { rope_scaling: { rope_type: 'divided', factors: await factorsIn(always) } };
  if (!isStretched) return {};
  const yarn = {
    original_max_position_embeddings: trained,
    beta_fast: own.positive('rope.scaling.yarn_beta_fast', 32),
    beta_slow: own.positive('rope.scaling.yarn_beta_slow', 1),
    ...(own.has('rope.scaling.yarn_attn_factor') && {
      attention_factor: own.positive('rope.scaling.yarn_attn_factor'),
    }),
  };
  return { rope_scaling: { rope_type: type, factor, ...(type === 'yarn' && yarn) } };
}
