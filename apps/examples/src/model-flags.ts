import { loadModel, loadTokenizer, type ModelKind } from '@tensorloom/models';
import { decimal, integer, oneOf, text } from './command.js';
import { startDevice } from './devices.js';
import { ProgressBar } from './progress-bar.js';

/** The flags that say which model to run, where and how. */
export function modelFlags(usualModel: string) {
  return {
    model: { type: text('ID'), default: usualModel, help: 'A model on the hub, or a local folder' },
    backend: { type: text('NAME'), help: 'Where to run it (default: the best backend that starts)' },
    quantize: { type: oneOf('int8', 'int4'), help: 'Packs the weights: less memory, and less exact' },
  };
}

export const samplingFlags = {
  temperature: { type: decimal({ min: 0 }), help: '0 is greedy, more is more random (default: 0, or 1 with --seed)' },
  seed: { type: integer({ min: 0 }), help: 'Makes sampling repeatable' },
};

interface ModelChoice {
  model: string;
  backend?: string;
  quantize?: 'int8' | 'int4';
}

/** Starts the device and loads the tokenizer, with progress on stderr. The weights, which take long, wait for `load`. */
export async function openModel({ model: source, backend, quantize }: ModelChoice) {
  const device = await startDevice(backend);
  const bar = new ProgressBar(process.stderr);
  const onProgress = bar.update.bind(bar);
  return {
    tokenizer: await loadTokenizer(source, { onProgress }).finally(() => bar.close()),
    load: <Kind extends ModelKind>(kind: Kind) =>
      loadModel(source, { kind, device, quantize, onProgress }).finally(() => bar.close()),
  };
}
