import { Command, Option } from '@commander-js/extra-typings';
import type { Device } from '@tensorloom/core';
import { loadAdapter, loadModel, loadTokenizer, type ModelKind, type ModelOfKind } from '@tensorloom/models';
import { startDevice } from './devices.js';
import { nonEmpty, nonNegative, nonNegativeInteger } from './flag-values.js';
import { ProgressBar } from './progress-bar.js';

const DTYPES = ['float32', 'float16', 'bfloat16'] as const;

/** A command with the flags that say which model to run, where and how. */
export function modelCommand(name: string, usualModel: string) {
  return new Command(name)
    .option('--model <id>', 'A model on the hub, a local folder, or a .gguf file', nonEmpty, usualModel)
    .option('--file <name>', 'A GGUF file inside that model', nonEmpty)
    .option('--backend <name>', 'Where to run it (default: the best backend that starts)', nonEmpty)
    .addOption(new Option('--dtype <dtype>', 'What the weights become (default: float32)').choices(DTYPES))
    .addOption(
      new Option('--quantize <dtype>', 'Packs the weights: less memory, and less exact').choices(['int8', 'int4']),
    );
}

export const temperatureFlag = new Option(
  '--temperature <x>',
  '0 is greedy, more is more random (default: 0, or 1 with --seed)',
).argParser(nonNegative);
export const seedFlag = new Option('--seed <n>', 'Makes sampling repeatable').argParser(nonNegativeInteger);

export const adapterFlag = new Option(
  '--adapter <folder>',
  'A LoRA adapter for the model, as finetune or PEFT saves it',
).argParser(nonEmpty);

export interface ModelChoice {
  model: string;
  file?: string;
  adapter?: string;
  backend?: string;
  dtype?: (typeof DTYPES)[number];
  quantize?: 'int8' | 'int4';
}

/** Starts the device and loads the tokenizer, with progress on stderr. The weights, which take long, wait for `load`. */
export async function openModel(
  { model: source, file, adapter, backend, dtype, quantize }: ModelChoice,
  started?: Device,
) {
  const device = started ?? (await startDevice(backend));
  const bar = new ProgressBar(process.stderr);
  const onProgress = bar.update.bind(bar);
  return {
    tokenizer: await loadTokenizer(source, { file, onProgress }).finally(() => bar.close()),
    async load<Kind extends ModelKind>(kind: Kind): Promise<ModelOfKind<Kind>> {
      const options = { file, device, dtype, quantize, onProgress };
      // Packing would round an adapter that was merged first, and a GGUF file's weights come packed.
      const staysApart = adapter !== undefined && (quantize || /\.gguf$/i.test(file ?? source));
      try {
        if (!staysApart) return await loadModel(source, { ...options, kind, adapter });
        const model = await loadModel(source, { ...options, kind, adapter: false });
        await loadAdapter(model, adapter, { onProgress });
        return model;
      } finally {
        bar.close();
      }
    },
  };
}
