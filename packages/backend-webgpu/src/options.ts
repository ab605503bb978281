import { ArgumentError, checkOptions, describe, type PluginOptions } from '@tensorloom/core/backend';
import { COMPATIBILITY_LIMITS, DEFAULT_LIMITS, type KernelLimits, LEAST_LIMITS } from './device/limits.js';
import type { GpuDevice } from './gpu-types.js';
import { listVariants } from './kernels/variants.js';
import { checkTuningTable, type TuningTable } from './tuning/table.js';

/** Options of `webgpu`. */
export interface WebGpuOptions extends PluginOptions {
  /** By default `'high-performance'`. */
  readonly powerPreference?: 'high-performance' | 'low-power';
  /**
   * The kind of adapter to ask for. By default it is `'core'`, and failing that `'compatibility'`, which older GPUs have. `init()` prefers
   * Wasm to an adapter that was found in that second way.
   */
  readonly featureLevel?: 'core' | 'compatibility';
  /** The largest buffer and binding to ask for, in bytes. If the adapter allows less, that is used. */
  readonly maxBufferSize?: number;
  /** Names the device in the browser's and the driver's tools. */
  readonly label?: string;
  /** The optional WebGPU features that may be used. By default, all that the adapter offers. */
  readonly features?: readonly string[];
  /** `'adapter'`, the default, uses all that the adapter allows, and `'default'` what every device of the `featureLevel` does. An object caps single limits. */
  readonly limits?: 'adapter' | 'default' | Partial<KernelLimits>;
  /** Your own device to run on. It is not destroyed with the backend. */
  readonly device?: GpuDevice;
  /**
   * With `false`, Dawn in Node compiles shaders without its own bounds checks, and `info.features` then lists
   * `'no-bounds-checks'`. A custom kernel that strays can then reach any memory of the process on the GPU. Browsers,
   * and a device of your own, keep their checks.
   */
  readonly boundsChecks?: boolean;
  /**
   * About how long one submit may keep the GPU busy; by default 250. Longer work is cut up, so that no watchdog resets the
   * device. Less leaves a page more turns to draw, and `Infinity` cuts nothing.
   */
  readonly submitMilliseconds?: number;
  /** A table from `tune()`, in place of the built-in choices. */
  readonly tuning?: TuningTable;
  /** Names from `listVariants()`, to be used wherever they can run, whether or not they are fastest. For tests. */
  readonly variants?: readonly string[];
}

/** Options for running models: the fastest adapter, with buffers of 1 GiB or the most that it allows. */
export const INFERENCE_PRESET = {
  powerPreference: 'high-performance',
  maxBufferSize: 2 ** 30,
} as const satisfies WebGpuOptions;

const OPTION_NAMES = [
  'name',
  'memoryLimit',
  'powerPreference',
  'featureLevel',
  'maxBufferSize',
  'label',
  'features',
  'limits',
  'device',
  'boundsChecks',
  'submitMilliseconds',
  'tuning',
  'variants',
] as const;

/** `others` names options that the caller checks itself. */
export function checkWebGpuOptions<Options extends WebGpuOptions>(
  op: string,
  options: Options,
  others: (keyof Options & string)[] = [],
): void {
  checkOptions(op, options, [...OPTION_NAMES, ...others]);
  const { powerPreference = 'high-performance', features = [], limits = 'adapter', device } = options;
  const { featureLevel = 'core', boundsChecks = true, submitMilliseconds = Infinity, tuning, variants = [] } = options;
  const invalid = (name: string, wanted: string, value: unknown) =>
    new ArgumentError(`${op}: ${name} must be ${wanted}, not ${describe(value)}`);
  if (powerPreference !== 'high-performance' && powerPreference !== 'low-power') {
    throw invalid('powerPreference', "'high-performance' or 'low-power'", powerPreference);
  }
  if (featureLevel !== 'core' && featureLevel !== 'compatibility') {
    throw invalid('featureLevel', "'core' or 'compatibility'", featureLevel);
  }
  if (!Array.isArray(features)) throw invalid('features', 'a list of names', features);
  if (typeof boundsChecks !== 'boolean') throw invalid('boundsChecks', 'true or false', boundsChecks);
  if (!(typeof submitMilliseconds === 'number' && submitMilliseconds > 0))
    throw invalid('submitMilliseconds', 'a positive number', submitMilliseconds);
  if (tuning !== undefined) checkTuningTable(op, tuning);
  if (!Array.isArray(variants)) throw invalid('variants', 'a list of names', variants);
  for (const name of variants) {
    if (!listVariants().includes(name)) throw invalid('each of variants', 'a name from listVariants()', name);
  }
  if (device !== undefined && typeof device?.createBuffer !== 'function')
    throw invalid('device', 'a GPUDevice', device);
  if (typeof limits === 'object')
    checkOptions(`${op} limits`, limits, Object.keys(DEFAULT_LIMITS) as (keyof KernelLimits)[]);
  else if (limits !== 'adapter' && limits !== 'default')
    throw invalid('limits', "'adapter', 'default' or an object", limits);
  for (const [name, cap] of Object.entries(capsOf(options))) {
    const least = LEAST_LIMITS[name as keyof KernelLimits];
    if (cap !== undefined && !(Number.isInteger(cap) && cap >= least))
      throw invalid(name, `an integer of at least ${least}`, cap);
  }
}

/** The most that the options allow for each limit. */
export function capsOf({ featureLevel, limits, maxBufferSize }: WebGpuOptions): Partial<KernelLimits> {
  const sizes = maxBufferSize === undefined ? {} : { maxBufferSize, maxStorageBufferBindingSize: maxBufferSize };
  const defaults = featureLevel === 'compatibility' ? COMPATIBILITY_LIMITS : DEFAULT_LIMITS;
  return { ...(limits === 'default' && defaults), ...sizes, ...(typeof limits === 'object' && limits) };
}
