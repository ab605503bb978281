import { BoundedCache, DeviceError } from '@tensorloom/core/backend';
import { COMPILER_FILTERS, type Fault, watch } from '../device/error-scope.js';
import { COMPUTE_STAGE } from '../device/flags.js';
import type { Recipe } from './recipe.js';

/** The layouts for one list of read and read-write bindings. An automatic layout would drop those that go unused. */
export interface Layouts {
  /** Whether the parameters have a place of their own, and so need no dynamic offset. */
  readonly parametersStay: boolean;
  readonly bindGroup: GPUBindGroupLayout;
  readonly pipeline: GPUPipelineLayout;
}

/** A shader, which the driver compiles on a thread of its own, beside any others. */
export class Pipeline {
  readonly layouts: Layouts;
  /** Resolves when the driver's thread is done with it. It `isCompiled` by then, well or not. */
  readonly compiled: Promise<void>;
  isCompiled = false;
  handle?: GPUComputePipeline;
  /** Resolves to why it did not compile, if it did not. */
  refusal?: Promise<Fault | undefined>;
  status: 'unknown' | 'valid' | 'refused' = 'unknown';
  readonly #device: GPUDevice;
  readonly #recipe: Recipe;
  readonly #parsed: Promise<Fault | undefined>;
  #module?: GPUShaderModule;

  constructor(device: GPUDevice, recipe: Recipe, layouts: Layouts) {
    this.#device = device;
    this.#recipe = recipe;
    this.layouts = layouts;
    this.#parsed = this.#watch(() => {
      this.#module = device.createShaderModule({ label: recipe.name, code: recipe.source });
    });
    // This comes second, since it is the error scopes that put Dawn's polling in our charge.
    this.compiled = this.#compileAside();
  }

  /** Compiles it on this thread, unless it is done. WebGPU then hands it over at once, and says later if it is any good. */
  compileNow(): void {
    if (this.isCompiled) return;
    this.isCompiled = true;
    const made = this.#watch(() => {
      this.handle = this.#device.createComputePipeline(this.#descriptor);
    });
    this.refusal = Promise.all([this.#parsed, made]).then(async (faults) => {
      const fault = faults.find(Boolean);
      this.status = fault ? 'refused' : 'valid';
      return fault && ((this.#module && (await mistakeInUserSource(this.#module, this.#recipe))) ?? fault);
    });
  }

  async #compileAside(): Promise<void> {
    try {
      const handle = await this.#device.createComputePipelineAsync(this.#descriptor);
      if (this.isCompiled) return;
      this.handle = handle;
      this.isCompiled = true;
      this.status = 'valid';
    } catch {
      // That gives an invalid pipeline, with which the batches that wait for this one can fail as any others do.
      this.compileNow();
    }
  }

  get #descriptor(): GPUComputePipelineDescriptor {
    const compute = { module: this.#module as GPUShaderModule, entryPoint: 'entry_point' };
    return { label: this.#recipe.name, layout: this.layouts.pipeline, compute };
  }

  #watch(action: () => void): Promise<Fault | undefined> {
    return watch(this.#device, `compile kernel '${this.#recipe.name}'`, action, COMPILER_FILTERS);
  }
}

const CACHED_PIPELINES = 1024;
/**
 * How many pipelines the driver is given ahead of need. Dawn has two threads for them, and any more wait in its queue, ahead of
 * those that a launch needs. Short sources are quick, though, and would leave it idle while this thread is busy.
 */
const AHEAD = { pipelines: 2, characters: 16_000 };

/** A pipeline that no launch needs yet. */
interface Wish {
  readonly recipe: Recipe;
  readonly parametersStay: boolean;
  readonly resolve: (compiled?: Promise<void>) => void;
}

/** Compiles each distinct source once for each way of binding its parameters. */
export class Pipelines {
  compiled = 0;
  readonly #device: GPUDevice;
  readonly #bySource = new BoundedCache<string, Pipeline>(CACHED_PIPELINES);
  readonly #layouts = new BoundedCache<string, Layouts>(CACHED_PIPELINES);
  /** With the length of each one's source. */
  readonly #compiling = new Map<Promise<void>, number>();
  readonly #wishes: Wish[] = [];

  constructor(device: GPUDevice) {
    this.#device = device;
  }

  obtain(recipe: Recipe, parametersStay: boolean): Pipeline {
    const key = `${parametersStay} ${recipe.source}`;
    const pipeline = this.#bySource.obtain(key, () => this.#compile(recipe, this.#layoutsFor(recipe, parametersStay)));
    // A user's mistake will not go away, but the driver's trouble with one of ours may have.
    if (pipeline.status !== 'refused' || recipe.userLines !== undefined) return pipeline;
    this.#bySource.delete(key);
    return this.obtain(recipe, parametersStay);
  }

  /** Compiles it when the driver has a thread to spare. */
  precompile(recipe: Recipe, parametersStay: boolean): Promise<void> {
    return new Promise((resolve) => {
      this.#wishes.push({ recipe, parametersStay, resolve });
      this.#grantWishes();
    });
  }

  /** Drops what has not begun, and resolves when the driver has finished the rest. */
  async stop(): Promise<void> {
    for (const { resolve } of this.#wishes.splice(0)) resolve();
    await Promise.all(this.#compiling.keys());
  }

  #grantWishes(): void {
    while (this.#wishes.length > 0) {
      const characters = [...this.#compiling.values()].reduce((a, b) => a + b, this.#wishes[0].recipe.source.length);
      if (this.#compiling.size >= AHEAD.pipelines && characters > AHEAD.characters) return;
      const { recipe, parametersStay, resolve } = this.#wishes.shift() as Wish;
      resolve(this.obtain(recipe, parametersStay).compiled);
    }
  }

  #compile(recipe: Recipe, layouts: Layouts): Pipeline {
    const pipeline = new Pipeline(this.#device, recipe, layouts);
    const { compiled } = pipeline;
    this.#compiling.set(compiled, recipe.source.length);
    compiled.then(() => {
      this.#compiling.delete(compiled);
      this.#grantWishes();
    });
    this.compiled++;
    return pipeline;
  }

  #layoutsFor({ bindings }: Recipe, parametersStay: boolean): Layouts {
    const key = `${parametersStay} ${bindings.map(({ access }) => access)}`;
    return this.#layouts.obtain(key, () => {
      const buffers: GPUBufferBindingLayout[] = [
        { type: 'uniform', hasDynamicOffset: !parametersStay },
        ...bindings.map(({ access }) => ({ type: access === 'read' ? 'read-only-storage' : 'storage' }) as const),
      ];
      const entries = buffers.map((buffer, binding) => ({ binding, visibility: COMPUTE_STAGE, buffer }));
      const bindGroup = this.#device.createBindGroupLayout({ entries });
      return {
        parametersStay,
        bindGroup,
        pipeline: this.#device.createPipelineLayout({ bindGroupLayouts: [bindGroup] }),
      };
    });
  }
}

/** The compiler's first complaint about a custom kernel, with the user's own line. */
async function mistakeInUserSource(
  module: GPUShaderModule,
  { name, source, userLines }: Recipe,
): Promise<Fault | undefined> {
  if (userLines === undefined) return undefined;
  const info = await module.getCompilationInfo().catch(() => undefined);
  const error = info?.messages.find(({ type }) => type === 'error');
  if (!error) return undefined;
  const { lineNum, linePos, length, message } = error;
  if (lineNum < 1 || lineNum > userLines) {
    return new DeviceError(
      `Kernel '${name}', at its end on line ${userLines}: ${message}. Its source must be complete, and define ` +
        '`fn main(index: u32)`, or with workgroups `fn main(group: vec3u, thread: vec3u)`, but no bindings.',
    );
  }
  const line = source.split('\n')[lineNum - 1];
  const marker = ' '.repeat(linePos - 1) + '^'.repeat(Math.max(1, Math.min(length, line.length - linePos + 1)));
  return new DeviceError(`Kernel '${name}', line ${lineNum}, column ${linePos}: ${message}\n${line}\n${marker}`);
}
