// What the adapter can do through raw WebGPU, with no library in the way.
import { hash } from '../rows/inputs.js';
import { rotatedBytes } from '../rows/workloads.js';
import { DAWN_VERSION, describeAdapter, installWebGpu, requestDevice, watchErrors } from './dawn.js';
import type { Settings } from './protocol.js';
import type { Service } from './serve.js';
import { timeBatches } from './timing.js';

export const CEILINGS = {
  copy: { title: 'copy bandwidth', unit: 'GB/s' },
  cachedDispatch: { title: 'dependent dispatch, cached bind group', unit: 'µs' },
  freshDispatch: { title: 'dependent dispatch, new bind group', unit: 'µs' },
  readback: { title: 'readback of 4 bytes', unit: 'µs' },
} as const;

export type CeilingName = keyof typeof CEILINGS;

const WORKGROUP_BYTES = 256 * 16;
/** The grid is this many workgroups wide, since one dimension holds only 65,535. */
const GRID_WIDTH = 16;
const UPLOAD_BYTES = 2 ** 22;
const DISPATCHES_PER_SUBMIT = 1000;

/** It adds one as it copies, so that the result shows how often it ran. */
const COPY_SHADER = `
@group(0) @binding(0) var<storage> source: array<vec4u>;
@group(0) @binding(1) var<storage, read_write> destination: array<vec4u>;
@compute @workgroup_size(256) fn main(@builtin(global_invocation_id) id: vec3u) {
  let i = id.y * ${GRID_WIDTH * 256}u + id.x;
  destination[i] = source[i] + 1u;
}`;

export class Ceilings {
  readonly #pipeline: GPUComputePipeline;
  readonly #layout: GPUBindGroupLayout;
  readonly #staging: GPUBuffer;

  constructor(
    private readonly device: GPUDevice,
    private readonly batchMilliseconds: number,
  ) {
    const module = device.createShaderModule({ code: COPY_SHADER });
    this.#pipeline = device.createComputePipeline({ layout: 'auto', compute: { module } });
    this.#layout = this.#pipeline.getBindGroupLayout(0);
    this.#staging = device.createBuffer({ size: 4, usage: GPUBufferUsage.MAP_READ | GPUBufferUsage.COPY_DST });
  }

  async copy(): Promise<number> {
    const rotated = rotatedBytes(describeAdapter(this.device).isSoftware);
    let size = rotated / 2;
    while (size > Math.min(this.device.limits.maxStorageBufferBindingSize, this.device.limits.maxBufferSize)) size /= 2;
    // Random, because some cards compress memory.
    const block = new Uint32Array(Math.min(size, UPLOAD_BYTES) / 4).map((_, i) => hash(i) >>> 1);
    const destination = this.#buffer(size);
    const sources = Array.from({ length: rotated / size }, () => this.#buffer(size));
    for (const source of sources) {
      for (let at = 0; at < size; at += block.byteLength) this.device.queue.writeBuffer(source, at, block);
    }
    const groups = sources.map((source) => this.#bind(source, destination));
    const rows = size / WORKGROUP_BYTES / GRID_WIDTH;
    const milliseconds = await this.#time((calls) => {
      this.#submit(calls, (i) => groups[i % groups.length], GRID_WIDTH, rows);
      return this.device.queue.onSubmittedWorkDone();
    });
    await this.#expectLast(destination, block[block.length - 1] + 1);
    for (const buffer of [destination, ...sources]) buffer.destroy();
    return (2 * size) / milliseconds / 1e6;
  }

  cachedDispatch(): Promise<number> {
    return this.#dependentDispatch((x, y) => {
      const groups = [this.#bind(x, y), this.#bind(y, x)];
      return (i) => groups[i % 2];
    });
  }

  freshDispatch(): Promise<number> {
    return this.#dependentDispatch((x, y) => (i) => (i % 2 ? this.#bind(y, x) : this.#bind(x, y)));
  }

  async readback(): Promise<number> {
    const buffer = this.#buffer(4);
    this.device.queue.writeBuffer(buffer, 0, Uint32Array.of(hash(0)));
    const milliseconds = await this.#time(async (calls) => {
      for (let i = 0; i < calls; i++) await this.#expectLast(buffer, hash(0));
    });
    return milliseconds * 1e3;
  }

  /** Two buffers take turns as the source, so each dispatch must wait for the one before. */
  async #dependentDispatch(groupsOf: (x: GPUBuffer, y: GPUBuffer) => (i: number) => GPUBindGroup): Promise<number> {
    const x = this.#buffer(WORKGROUP_BYTES);
    const groupAt = groupsOf(x, this.#buffer(WORKGROUP_BYTES));
    let submits = 0;
    const milliseconds = await this.#time(async (calls) => {
      for (let i = 0; i < calls; i++, submits++) this.#submit(DISPATCHES_PER_SUBMIT, groupAt, 1, 1);
      // Only now, so that the host encodes while the GPU works, as it does for a library.
      await this.device.queue.onSubmittedWorkDone();
    });
    await this.#expectLast(x, submits * DISPATCHES_PER_SUBMIT);
    return (milliseconds * 1e3) / DISPATCHES_PER_SUBMIT;
  }

  async #time(run: (calls: number) => Promise<void>): Promise<number> {
    return (await timeBatches(run, this.batchMilliseconds)).milliseconds;
  }

  #buffer(size: number): GPUBuffer {
    const usage = GPUBufferUsage.STORAGE | GPUBufferUsage.COPY_SRC | GPUBufferUsage.COPY_DST;
    return this.device.createBuffer({ size, usage });
  }

  #bind(...buffers: GPUBuffer[]): GPUBindGroup {
    const entries = buffers.map((buffer, binding) => ({ binding, resource: { buffer } }));
    return this.device.createBindGroup({ layout: this.#layout, entries });
  }

  #submit(dispatches: number, groupAt: (i: number) => GPUBindGroup, columns: number, rows: number) {
    const encoder = this.device.createCommandEncoder();
    const pass = encoder.beginComputePass();
    for (let i = 0; i < dispatches; i++) {
      // Set each time, as in a plan of differing kernels.
      pass.setPipeline(this.#pipeline);
      pass.setBindGroup(0, groupAt(i));
      pass.dispatchWorkgroups(columns, rows);
    }
    pass.end();
    this.device.queue.submit([encoder.finish()]);
  }

  async #expectLast(buffer: GPUBuffer, expected: number): Promise<void> {
    const encoder = this.device.createCommandEncoder();
    encoder.copyBufferToBuffer(buffer, buffer.size - 4, this.#staging, 0, 4);
    this.device.queue.submit([encoder.finish()]);
    await this.#staging.mapAsync(GPUMapMode.READ);
    const [found] = new Uint32Array(this.#staging.getMappedRange());
    this.#staging.unmap();
    if (found !== expected) throw new Error(`the kernel gave ${found}, not ${expected}`);
  }
}

/** Each result is in its ceiling's unit. */
export async function startCeilings(settings: Settings): Promise<Service<CeilingName, number>> {
  await installWebGpu();
  const device = await requestDevice();
  const throwIfFaulted = watchErrors(device);
  const ceilings = new Ceilings(device, settings.batchMilliseconds);
  return {
    identity: { version: DAWN_VERSION, ...describeAdapter(device), boundsChecks: true },
    perform: async (name) => ({ status: 'done', result: await ceilings[name]().finally(throwIfFaulted) }),
  };
}
