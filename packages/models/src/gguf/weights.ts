import { defaultDevice, FormatError, scope, type Tensor } from '@tensorloom/core';
import { partsOfPacked } from '@tensorloom/core/toolkit';
import type { GgufFile, Repository, TensorReceiver } from '@tensorloom/io';
import { ROPE_FACTORS } from './config.js';

// A GGUF file's tensors, as transformers names and holds them. A quantised one comes as the parts that a packed layer saves.

type Options = NonNullable<Parameters<Repository['readWeights']>[1]>;

const OUTSIDE_LAYERS: Record<string, string> = {
  token_embd: 'model.embed_tokens',
  output_norm: 'model.norm',
  output: 'lm_head',
};

const IN_LAYERS: Record<string, string> = {
  attn_norm: 'input_layernorm',
  attn_q: 'self_attn.q_proj',
  attn_k: 'self_attn.k_proj',
  attn_v: 'self_attn.v_proj',
  attn_qkv: 'self_attn.qkv_proj',
  attn_q_norm: 'self_attn.q_norm',
  attn_k_norm: 'self_attn.k_norm',
  attn_output: 'self_attn.o_proj',
  ffn_norm: 'post_attention_layernorm',
  ffn_gate: 'mlp.gate_proj',
  ffn_up: 'mlp.up_proj',
  ffn_down: 'mlp.down_proj',
  ffn_gate_inp: 'mlp.gate',
  ffn_gate_exps: 'mlp.experts.gate_proj',
  ffn_up_exps: 'mlp.experts.up_proj',
  ffn_down_exps: 'mlp.experts.down_proj',
};

/** Where an architecture's names differ from those. */
const OWN_NAMES: Record<string, Record<string, string>> = {
  phi3: { ffn_up: 'mlp.gate_up_proj' },
  gemma3: {
    post_attention_norm: 'post_attention_layernorm',
    ffn_norm: 'pre_feedforward_layernorm',
    post_ffw_norm: 'post_feedforward_layernorm',
  },
};

/** transformers' name for each weight. Throws at one that has none. */
function namesOf(file: GgufFile, architecture: string): Map<string, string> {
  const inLayers = { ...IN_LAYERS, ...OWN_NAMES[architecture] };
  const weights = [...file.tensors.keys()].filter((name) => !Object.values(ROPE_FACTORS).includes(name));
  return new Map(
    weights.map((name) => {
      const [, layer, stem, role] = /^(?:blk\.(\d+)\.)?(\w+)\.(weight|bias)$/.exec(name) ?? [];
      const table = layer ? inLayers : OUTSIDE_LAYERS;
      // transformers has no `.weight` in the name of a stack of experts.
      const ending = name.endsWith('_exps.weight') ? '' : `.${role}`;
      if (Object.hasOwn(table, stem)) return [name, `${layer ? `model.layers.${layer}.` : ''}${table[stem]}${ending}`];
      throw new FormatError(`${file.name} has the tensor "${name}", which is no part of a ${architecture} model`);
    }),
  );
}

/** llama.cpp's Llama turns neighbouring rows of a head together, where transformers' pairs the head's two halves. */
function unpairRows(rows: Tensor, headDim: number): Tensor {
  // Rows that make no whole heads are reported with the other weights that do not fit.
  if (rows.shape[0] % headDim !== 0) return rows.contiguous();
  return rows
    .reshape([rows.shape[0] / headDim, headDim / 2, 2, -1])
    .transpose(1, 2)
    .reshape(rows.shape)
    .contiguous();
}

export async function readWeights(
  file: GgufFile,
  headDim: number,
  receiver: TensorReceiver,
  { device = defaultDevice(), dtype = 'float32', filter = () => true }: Options,
): Promise<void> {
  const architecture = String(file.metadata['general.architecture']);
  const names = namesOf(file, architecture);
  const isPaired = (name: string) => architecture === 'llama' && /\.attn_[qk]\./.test(name);
  // Gemma's norms multiply by one more than their weights, and the file has that added already.
  const isRaised = (name: string) => architecture === 'gemma3' && name.endsWith('norm.weight');
  // Vectors and routers are never packed in a model.
  const unpack = (name: string) => file.tensors.get(name)?.shape.length === 1 || name.includes('.ffn_gate_inp.');
  const partsOf = (name: string) => (unpack(name) ? [] : (file.tensors.get(name)?.parts ?? []));

  receiver.begin?.(
    [...names].flatMap(([name, ours]) =>
      partsOf(name).length ? partsOf(name).map((part) => `${ours}.${part}`) : ours,
    ),
  );
  const tensors = file.read({
    device,
    unpack,
    dtype: (name) => (isRaised(name) ? 'float32' : dtype),
    filter: (name) => names.has(name) && filter(names.get(name) as string),
  });
  for await (const [name, item] of tensors) {
    const ours = names.get(name) as string;
    const restore = (stored: Tensor) => {
      if (isRaised(name)) return stored.sub(1).cast(dtype);
      return isPaired(name) ? unpairRows(stored, headDim) : stored.reshape(stored.shape);
    };
    try {
      const parts = 'codes' in item ? Object.entries(partsOfPacked(item)) : [['', item] as const];
      for (const [part, stored] of parts) {
        receiver.add(
          part ? `${ours}.${part}` : ours,
          scope(() => restore(stored)),
        );
        // Each is let go at once, so that a receiver that packs a weight frees its floats.
        stored.dispose();
      }
    } finally {
      item.dispose();
    }
  }
}
