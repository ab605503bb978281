// A model of the same shape for llama-bench, in Q4_0 and without a tokenizer. Its codes are random.
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hash } from './inputs.js';
import { repeat } from './llama-folder.js';
import { type Llama, type Shape, sizeOf } from './workload.js';

const VERSION = 3;
const ALIGNMENT = 32;
const VALUE_TYPES = { uint32: 4, float32: 6, string: 8 };
const TENSOR_TYPES = { float32: 0, q4: 2 };
/** A block of Q4_0 is a float16 scale and 32 codes. */
const BLOCK = { size: 32, halves: 9, scale: 0x1800 };
const REPEATED_BLOCKS = 2 ** 18;

const bytes = ({ buffer }: ArrayBufferView) => new Uint8Array(buffer);
const uint32 = (value: number) => bytes(Uint32Array.of(value));
const uint64 = (value: number) => bytes(BigUint64Array.of(BigInt(value)));
const text = (words: string) => Buffer.concat([uint64(words.length), Buffer.from(words)]);
const aligned = (length: number) => Math.ceil(length / ALIGNMENT) * ALIGNMENT;

const isMatrix = (shape: Shape) => shape.length === 2;
const lengthOf = (shape: Shape) => aligned(sizeOf(shape) * (isMatrix(shape) ? (2 * BLOCK.halves) / BLOCK.size : 4));

function encode(value: string | number): Uint8Array[] {
  if (typeof value === 'string') return [uint32(VALUE_TYPES.string), text(value)];
  if (Number.isInteger(value)) return [uint32(VALUE_TYPES.uint32), uint32(value)];
  return [uint32(VALUE_TYPES.float32), bytes(Float32Array.of(value))];
}

/** The inputs come first in a shape. The head is always tied, since a step reads as much either way. */
function tensorsOf({ width, inner, layers, heads, keyHeads, vocabulary }: Llama): [string, Shape][] {
  const keyWidth = (width / heads) * keyHeads;
  const block = (name: string): [string, Shape][] => [
    [`${name}.attn_norm`, [width]],
    [`${name}.attn_q`, [width, width]],
    [`${name}.attn_k`, [width, keyWidth]],
    [`${name}.attn_v`, [width, keyWidth]],
    [`${name}.attn_output`, [width, width]],
    [`${name}.ffn_norm`, [width]],
    [`${name}.ffn_gate`, [width, inner]],
    [`${name}.ffn_up`, [width, inner]],
    [`${name}.ffn_down`, [inner, width]],
  ];
  const blocks = Array.from({ length: layers }, (_, layer) => block(`blk.${layer}`));
  return [['token_embd', [width, vocabulary]], ['output_norm', [width]], ...blocks.flat()];
}

function* ggufBytes(model: Llama): Generator<Uint8Array> {
  const settings = Object.entries({
    'general.architecture': 'llama',
    'tokenizer.ggml.model': 'none',
    'llama.vocab_size': model.vocabulary,
    'llama.context_length': 131072,
    'llama.embedding_length': model.width,
    'llama.feed_forward_length': model.inner,
    'llama.block_count': model.layers,
    'llama.attention.head_count': model.heads,
    'llama.attention.head_count_kv': model.keyHeads,
    'llama.attention.layer_norm_rms_epsilon': 1e-5,
  });
  const tensors = tensorsOf(model);
  const parts = [Buffer.from('GGUF'), uint32(VERSION), uint64(tensors.length), uint64(settings.length)];
  for (const [key, value] of settings) parts.push(text(key), ...encode(value));
  let offset = 0;
  for (const [name, shape] of tensors) {
    const type = isMatrix(shape) ? TENSOR_TYPES.q4 : TENSOR_TYPES.float32;
    parts.push(text(`${name}.weight`), uint32(shape.length), ...shape.map(uint64), uint32(type), uint64(offset));
    offset += lengthOf(shape);
  }
  const header = Buffer.concat(parts);
  yield Buffer.concat([header], aligned(header.length));

  const blocks = new Uint16Array(REPEATED_BLOCKS * BLOCK.halves).map((_, i) =>
    i % BLOCK.halves === 0 ? BLOCK.scale : hash(i) >>> 16,
  );
  const ones = new Float32Array(model.width).fill(1);
  for (const [, shape] of tensors) yield* repeat(bytes(isMatrix(shape) ? blocks : ones), 0, lengthOf(shape));
}

export const ggufOf = (root: string, { name }: Llama) => join(root, `${name}.gguf`);

export const writeGguf = (model: Llama, file: string) => writeFile(file, ggufBytes(model));
