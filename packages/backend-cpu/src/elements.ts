import { type DType, type NarrowFloat, storedElements, traitsOf } from '@tensorloom/core/backend';

/** A buffer's elements as numbers, whatever their dtype. */
export class Elements {
  readonly #stored: ReturnType<typeof storedElements>;
  readonly #narrow?: NarrowFloat;

  constructor(buffer: Uint8Array, dtype: DType) {
    this.#stored = storedElements(buffer, dtype);
    this.#narrow = traitsOf(dtype).narrow;
  }

  get(address: number): number {
    return this.#narrow ? this.#narrow.fromBits(this.#stored[address]) : this.#stored[address];
  }

  set(address: number, value: number): void {
    this.#stored[address] = this.#narrow ? this.#narrow.toBits(value) : value;
  }

  /** Copies `length` elements that lie `stride` apart. */
  copyTo(target: Float64Array, address: number, stride: number, length = target.length): void {
    for (let i = 0; i < length; i++) target[i] = this.get(address + i * stride);
  }

  /** The reverse of `copyTo`. */
  copyFrom(source: Float64Array, address: number, stride: number, length: number): void {
    for (let i = 0; i < length; i++) this.set(address + i * stride, source[i]);
  }

  /** The sum of `factors` times as many elements that lie `stride` apart. */
  dot(factors: Float64Array, address: number, stride: number): number {
    const [stored, narrow] = [this.#stored, this.#narrow];
    let sum = 0;
    if (narrow)
      for (let i = 0; i < factors.length; i++) sum += factors[i] * narrow.fromBits(stored[address + i * stride]);
    else for (let i = 0, at = address; i < factors.length; i++, at += stride) sum += factors[i] * stored[at];
    return sum;
  }

  /** Adds `factor` times each of `sums.length` elements that lie `stride` apart. */
  addTo(sums: Float64Array, factor: number, address: number, stride: number): void {
    const [stored, narrow] = [this.#stored, this.#narrow];
    if (narrow) for (let i = 0; i < sums.length; i++) sums[i] += factor * narrow.fromBits(stored[address + i * stride]);
    else for (let i = 0, at = address; i < sums.length; i++, at += stride) sums[i] += factor * stored[at];
  }
}

/** A launch, as the kernels see it. */
export interface Operands {
  readonly inputs: readonly Elements[];
  readonly outputs: readonly Elements[];
  /** The first of them. */
  readonly output: Elements;
  readonly scalars: readonly number[];
}
