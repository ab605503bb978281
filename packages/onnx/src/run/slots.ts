import { type Device, type DType, isTensor, type Shape, type Tensor, tensor } from '@tensorloom/core';
import { dtypeOf } from '../file/element-types.js';
import { numbersOf, toTensor } from '../file/stored-tensor.js';
import type { Value } from '../program/graph.js';

/** A small value on the host. It is plain data, so `compile` takes it as part of a signature. */
export interface Known {
  readonly dtype: DType;
  readonly shape: Shape;
  readonly values: number[];
}

/** A value on the device: a tensor, or a sequence. */
export type Held = Tensor | readonly Tensor[];

/** What there is of a value during a run. One that has been read has both. */
export interface Slot {
  readonly held?: Held;
  readonly known?: Known;
}

export function tensorsOf(held: Held | undefined): readonly Tensor[] {
  return isTensor(held) ? [held] : (held ?? []);
}

export function free(held: Held | undefined): void {
  for (const each of tensorsOf(held)) each.dispose();
}

export function upload({ values, shape, dtype }: Known, device: Device): Tensor {
  return tensor(Float64Array.from(values), { shape, dtype, device });
}

/** The values that have been worked out so far, which it owns, in front of the graph's constants, which it does not. */
export class Slots {
  readonly #slots = new Map<Value, Slot>();

  constructor(
    readonly device: Device,
    readonly constants?: Slots,
  ) {}

  get(value: Value): Slot {
    return this.#slots.get(value) ?? this.constants?.get(value) ?? {};
  }

  has(value: Value): boolean {
    return this.#slots.has(value);
  }

  set(value: Value, slot: Slot): void {
    this.#slots.set(value, slot);
  }

  /** The value on the device. One that is not there yet is uploaded, for the running scope to free. */
  held(value: Value): Held | undefined {
    const { held, known } = this.get(value);
    return held ?? (known ? upload(known, this.device) : value.stored && toTensor(value.stored, this.device));
  }

  known(value: Value): Known | undefined {
    const { stored } = value;
    const { known } = this.get(value);
    return known ?? (stored && { dtype: dtypeOf(stored.type), shape: stored.shape, values: numbersOf(stored) });
  }

  release(value: Value): void {
    free(this.#slots.get(value)?.held);
    this.#slots.delete(value);
  }

  dispose(): void {
    for (const value of this.#slots.keys()) this.release(value);
  }
}
