import type { BindGroupCensus } from '../device/bind-group-census.js';
import type { KernelLimits } from '../device/limits.js';
import type { DispatchCommand } from './commands.js';
import type { ParameterPlace } from './parameters.js';
import type { Layouts } from './pipelines.js';

interface Entry {
  readonly layouts: Layouts;
  readonly place: ParameterPlace;
  /** The id of each buffer and where its binding starts, in turn. */
  readonly windows: readonly number[];
  readonly group: GPUBindGroup;
  /** Another with the same hash. */
  readonly next?: Entry;
}

/** The cache holds at most two generations of this many. */
const GENERATION = 8192;

/**
 * Caches bind groups, which cost twice a dispatch to make. It is asked at every dispatch, so it goes by a numeric hash,
 * and forgets by generations, which needs no work on a hit.
 */
export class BindGroups {
  readonly #device: GPUDevice;
  readonly #limits: KernelLimits;
  readonly #census?: BindGroupCensus;
  #young = new Map<number, Entry>();
  #old = new Map<number, Entry>();
  #youngCount = 0;

  constructor(device: GPUDevice, limits: KernelLimits, census?: BindGroupCensus) {
    this.#device = device;
    this.#limits = limits;
    this.#census = census;
  }

  obtain(command: DispatchCommand, place: ParameterPlace): GPUBindGroup {
    const hash = hashOf(command, place);
    const known = find(this.#young.get(hash), command, place);
    if (known) return known;

    const group = find(this.#old.get(hash), command, place) ?? this.#create(command, place);
    if (++this.#youngCount > GENERATION) this.#age();
    const windows = command.buffers.flatMap(({ id }, i) => [id, command.recipe.bindings[i].start]);
    this.#young.set(hash, { layouts: command.pipeline.layouts, place, windows, group, next: this.#young.get(hash) });
    return group;
  }

  clear(): void {
    this.#age();
    this.#old.clear();
  }

  #age(): void {
    this.#old = this.#young;
    this.#young = new Map();
    this.#youngCount = 0;
  }

  #create(
    { recipe: { bindings }, pipeline: { layouts }, buffers }: DispatchCommand,
    place: ParameterPlace,
  ): GPUBindGroup {
    const windows = buffers.map(({ handle, size }, index) => {
      const offset = bindings[index].start;
      const wholeWords = size - offset - (size % 4);
      return { buffer: handle, offset, size: Math.min(wholeWords, this.#limits.maxStorageBufferBindingSize) };
    });
    const entries = [place.binding, ...windows].map((resource, binding) => ({ binding, resource }));
    const group = this.#device.createBindGroup({ layout: layouts.bindGroup, entries });
    this.#census?.add(group);
    return group;
  }
}

/** Of 30 bits, which an engine keeps as a small integer. */
function hashOf({ buffers }: DispatchCommand, place: ParameterPlace): number {
  let hash = Math.imul(place.id, 0x85ebca6b);
  for (const { id } of buffers) hash = Math.imul(hash + id, 0x9e3779b1);
  return hash >>> 2;
}

function find(
  first: Entry | undefined,
  { recipe: { bindings }, pipeline, buffers }: DispatchCommand,
  place: ParameterPlace,
): GPUBindGroup | undefined {
  for (let entry = first; entry; entry = entry.next) {
    const { layouts, windows } = entry;
    if (layouts !== pipeline.layouts || entry.place !== place) continue;
    let i = 0;
    while (i < buffers.length && windows[2 * i] === buffers[i].id && windows[2 * i + 1] === bindings[i].start) i++;
    if (i === buffers.length) return entry.group;
  }
  return undefined;
}
