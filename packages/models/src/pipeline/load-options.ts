import { type Device, getDevice, init, listBackends } from '@tensorloom/core';
import {
  checkOptions,
  checkRules,
  FLOAT_DTYPES,
  type FloatDType,
  oneOf,
  peekDefaultDevice,
  RULES,
} from '@tensorloom/core/toolkit';
import type { Progress } from '@tensorloom/io';
import { LOAD_OPTIONS, type LoadModelOptions } from '../loading/load-model.js';

/** Transformers.js's names for the formats of weights. */
const FORMATS = {
  auto: {},
  fp32: { dtype: 'float32' },
  fp16: { dtype: 'float16' },
  q8: { quantize: 'int8' },
  int8: { quantize: 'int8' },
  uint8: { quantize: 'int8' },
  q4: { quantize: 'int4' },
  bnb4: { quantize: 'int4' },
  q4f16: { dtype: 'float16', quantize: 'int4' },
} satisfies Record<string, LoadModelOptions>;

/** What `progress_callback` is told. A file that is in the cache and holds no weights has no events. */
export type ProgressInfo =
  | { status: 'initiate' | 'download' | 'done'; name: string; file: string }
  | { status: 'progress'; name: string; file: string; progress: number; loaded: number; total: number }
  | { status: 'ready'; task: string; model: string };

/** Options of {@link pipeline}: those of `loadModel`, and Transformers.js's names for them. */
export interface PipelineOptions extends Omit<LoadModelOptions, 'device' | 'dtype'> {
  /** A device, or the name of a registered backend. Default, and with `'auto'`: the default device, after `init()` if need be. */
  device?: Device | string;
  /** Default: `'float32'`. Those that begin with q, and the integers, pack the weights as `quantize` does. */
  dtype?: FloatDType | keyof typeof FORMATS;
  /** As `cacheDir`. */
  cache_dir?: string;
  /** Follows each file, with `progress` in percent, and is told when the pipeline is ready. */
  progress_callback?: (info: ProgressInfo) => void;
}

/** The options as `loadModel` takes them. `name` is the model's, for the events. */
export async function toLoadOptions(name: string, options: PipelineOptions): Promise<LoadModelOptions> {
  checkOptions('pipeline', options, [...LOAD_OPTIONS, 'cache_dir', 'progress_callback']);
  // In Transformers.js `null` stands for the default.
  const given: PipelineOptions = Object.fromEntries(Object.entries(options).filter(([, value]) => value != null));
  const { device, dtype = 'auto', cache_dir: cacheDir, progress_callback: report, onProgress, ...rest } = given;
  checkRules(
    'pipeline',
    { dtype, progress_callback: report, onProgress },
    {
      dtype: oneOf([...FLOAT_DTYPES, ...Object.keys(FORMATS)]),
      progress_callback: RULES.callback,
      onProgress: RULES.callback,
    },
  );
  const tell = report && reporter(name, report);
  return {
    ...(dtype in FORMATS ? FORMATS[dtype as keyof typeof FORMATS] : { dtype: dtype as FloatDType }),
    cacheDir,
    ...rest,
    device: await deviceOf(device),
    onProgress(progress) {
      onProgress?.(progress);
      tell?.(progress);
    },
  };
}

async function deviceOf(choice: Device | string = 'auto'): Promise<Device> {
  if (typeof choice !== 'string') return choice;
  const isRegistered = (name: string) => listBackends().some((backend) => backend.name === name);
  if (isRegistered(choice)) return getDevice(choice);
  // These are Transformers.js's words for a place, and Wasm is how we compute on a CPU.
  if (choice === 'gpu') return getDevice('webgpu');
  if (choice === 'cpu' && isRegistered('wasm')) return getDevice('wasm');
  return choice === 'auto' ? (peekDefaultDevice() ?? init()) : getDevice(choice);
}

function reporter(name: string, report: (info: ProgressInfo) => void): (progress: Progress) => void {
  const states = new Map<string, 'started' | 'done'>();
  return ({ file, loaded, total }) => {
    // Weights that have just been downloaded are then read, and a bar should not fill twice.
    if (states.get(file) === 'done') return;
    if (!states.has(file)) for (const status of ['initiate', 'download'] as const) report({ status, name, file });
    states.set(file, loaded === total ? 'done' : 'started');
    report({ status: 'progress', name, file, progress: total ? (100 * loaded) / total : 0, loaded, total: total ?? 0 });
    if (loaded === total) report({ status: 'done', name, file });
  };
}
