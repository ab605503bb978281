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

  /** Copies `target.length` elements that lie `stride` apart. */
  copyTo(target: Float64Array, address: number, stride: number): void {
    for (let i = 0; i < target.length; i++) target[i] = this.get(address + i * stride);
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
