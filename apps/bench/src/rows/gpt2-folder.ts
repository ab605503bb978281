import { appendFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parametersOf } from './gpt2.js';
import { safetensorsHeader } from './safetensors.js';
import type { Decoding } from './workload.js';

/** Writes the model as it would be published, one parameter at a time and with no device. */
export function writeModelFolder(decoding: Decoding, folder: string): void {
  const { layers, width, heads, vocabulary, positions, eps } = decoding;
  const config = {
    model_type: 'gpt2',
    architectures: ['GPT2LMHeadModel'],
    n_layer: layers,
    n_embd: width,
    n_head: heads,
    n_positions: positions,
    vocab_size: vocabulary,
    layer_norm_epsilon: eps,
  };
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));

  const parameters = parametersOf(decoding);
  const file = join(folder, 'model.safetensors');
  writeFileSync(file, safetensorsHeader(parameters, 'F32'));
  for (const { values } of parameters) appendFileSync(file, new Uint8Array(values().buffer));
}
