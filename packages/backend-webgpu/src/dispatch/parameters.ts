import { USAGE } from '../device/flags.js';
import { ceilDiv } from '../device/sizes.js';
import type { DispatchCommand } from './commands.js';
import type { Recipe } from './recipe.js';

/** The most words of parameters that one dispatch may have. */
export const MAX_PARAM_WORDS = 1024;
/** Offsets must be multiples of 256 bytes. */
const SLOT_WORDS = 64;
const CHUNK_BYTES = 2 ** 16;

/** Where a bind group finds its parameters. */
export interface ParameterPlace {
  readonly id: number;
  readonly binding: GPUBufferBinding;
}

/**
 * Gets the sizes and scalars of dispatches to the GPU. Most go into one arena that each batch rewrites, reached by
 * dynamic offsets, so that a bind group depends only on the tensors' buffers. Such an offset adds a fifth to the cost of
 * a dispatch, so those of a launch that repeats are written once, to a place of their own.
 */
export class Parameters {
  readonly arena: ParameterPlace;
  readonly #device: GPUDevice;
  readonly #words: Uint32Array<ArrayBuffer>;
  readonly #floats: Float32Array;
  #usedWords = 0;
  #places = new WeakMap<Recipe, WeakMap<readonly number[], ParameterPlace>>();
  #lastId = 0;
  /** Full chunks are left to the garbage collector, which frees one with the last plan and bind group that use it. */
  #chunk?: { readonly buffer: GPUBuffer; used: number };

  constructor(device: GPUDevice, batchSize: number) {
    this.#device = device;
    this.#words = new Uint32Array(batchSize * MAX_PARAM_WORDS);
    this.#floats = new Float32Array(this.#words.buffer);
    this.arena = { id: 0, binding: { buffer: this.#createBuffer(this.#words.byteLength), size: MAX_PARAM_WORDS * 4 } };
  }

  /** Adds a dispatch's parameters to the batch, and returns their offset in the arena. */
  append(command: DispatchCommand): number {
    const offset = this.#usedWords * 4;
    this.#usedWords += this.#pack(command);
    return offset;
  }

  /** Call just before the batch is submitted. */
  upload(): void {
    const words = this.#usedWords;
    if (words > 0) this.#device.queue.writeBuffer(this.arena.binding.buffer, 0, this.#words, 0, words);
  }

  placeOf(command: DispatchCommand): ParameterPlace {
    const { recipe, scalars } = command;
    const known = this.#places.get(recipe)?.get(scalars);
    if (known) return known;

    const words = this.#pack(command);
    if (!this.#chunk || this.#chunk.used + words * 4 > CHUNK_BYTES) {
      this.#chunk = { buffer: this.#createBuffer(CHUNK_BYTES), used: 0 };
    }
    const { buffer, used: offset } = this.#chunk;
    this.#chunk.used += words * 4;
    this.#device.queue.writeBuffer(buffer, offset, this.#words, this.#usedWords, words);
    const place = { id: ++this.#lastId, binding: { buffer, offset, size: words * 4 } };
    this.#places.set(recipe, (this.#places.get(recipe) ?? new WeakMap()).set(scalars, place));
    return place;
  }

  /** After a failure, any place may be invalid or unwritten. */
  forget(): void {
    this.#places = new WeakMap();
    this.#chunk = undefined;
  }

  /** Call before a batch's first `append`. */
  rewind(): void {
    this.#usedWords = 0;
  }

  dispose(): void {
    this.arena.binding.buffer.destroy();
    this.#chunk?.buffer.destroy();
    this.forget();
  }

  /** Writes them after the batch's words so far, and returns how many words they take. */
  #pack({ recipe, scalars }: DispatchCommand): number {
    const start = this.#usedWords;
    this.#words.set(recipe.words, start);
    for (const { word, index, isFloat } of recipe.scalars)
      (isFloat ? this.#floats : this.#words)[start + word] = scalars[index];
    return ceilDiv(recipe.words.length, SLOT_WORDS) * SLOT_WORDS;
  }

  #createBuffer(size: number): GPUBuffer {
    return this.#device.createBuffer({ label: 'parameters', size, usage: USAGE.uniform | USAGE.copyTarget });
  }
}
