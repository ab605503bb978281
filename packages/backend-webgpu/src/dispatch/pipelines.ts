import { BoundedCache, DeviceError } from '@tensorloom/core/backend';
import { type Fault, watch } from '../device/error-scope.js';
import { COMPUTE_STAGE } from '../device/flags.js';
import type { Recipe } from './recipe.js';

/** The layouts for one list of read and read-write bindings. An automatic layout would drop those that go unused. */
export interface Layouts {
  /** Whether the parameters have a place of their own, and so need no dynamic offset. */
  readonly parametersStay: boolean;
  readonly bindGroup: GPUBindGroupLayout;
  readonly pipeline: GPUPipelineLayout;
}

/** A compiled shader. WebGPU hands it over at once, and says only later whether it is any good. */
export interface Pipeline {
  readonly handle: GPUComputePipeline;
  readonly layouts: Layouts;
  /** Resolves to why it did not compile, if it did not. */
  readonly refusal: Promise<Fault | undefined>;
  status: 'unknown' | 'valid' | 'refused';
}

const CACHED_PIPELINES = 1024;

/** Compiles each distinct source once for each way of binding its parameters. */
export class Pipelines {
  compiled = 0;
  readonly #device: GPUDevice;
  readonly #bySource = new BoundedCache<string, Pipeline>(CACHED_PIPELINES);
  readonly #layouts = new BoundedCache<string, Layouts>(CACHED_PIPELINES);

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

  #compile(recipe: Recipe, layouts: Layouts): Pipeline {
    const { name: label, source: code } = recipe;
    let module: GPUShaderModule | undefined;
    let handle: GPUComputePipeline | undefined;
    const refusal = watch(this.#device, `compile kernel '${label}'`, () => {
      module = this.#device.createShaderModule({ label, code });
      const compute = { module, entryPoint: 'entry_point' };
      handle = this.#device.createComputePipeline({ label, layout: layouts.pipeline, compute });
    }).then(async (fault) => {
      pipeline.status = fault ? 'refused' : 'valid';
      return fault && ((module && (await mistakeInUserSource(module, recipe))) ?? fault);
    });
    const pipeline: Pipeline = { handle: handle as GPUComputePipeline, layouts, refusal, status: 'unknown' };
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
