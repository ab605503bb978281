import { Command, Option } from '@commander-js/extra-typings';
import { loadModel, loadTokenizer, type ModelKind } from '@tensorloom/models';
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

interface ModelChoice {
  model: string;
  file?: string;
  backend?: string;
  dtype?: (typeof DTYPES)[number];
  quantize?: 'int8' | 'int4';
}

/** Starts the device and loads the tokenizer, with progress on stderr. The weights, which take long, wait for `load`. */
export async function openModel({ model: source, file, backend, dtype, quantize }: ModelChoice) {
  const device = await startDevice(backend);
  const bar = new ProgressBar(process.stderr);
  const onProgress = bar.update.bind(bar);
  return {
    tokenizer: await loadTokenizer(source, { file, onProgress }).finally(() => bar.close()),
    load: <Kind extends ModelKind>(kind: Kind) =>
      loadModel(source, { kind, file, device, dtype, quantize, onProgress }).finally(() => bar.close()),
  };
}
