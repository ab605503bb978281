import { ArgumentError, DeviceError, retraceOn, ShapeError, scope, type Variable } from '@tensorloom/core';
import { type Packed, type QuantizeOptions, quantize } from '@tensorloom/core/fused';
import { checkPacked, formatShape, mapPacked, sizeOf } from '@tensorloom/core/toolkit';
import { buffer, fixedParameter } from '../roles.js';

/** The packed form of a layer's `weight`, which it has once it is quantised. */
export class Packing {
  #packed: Packed | null = null;

  /** A compiled function that reads this is traced again when the layer is quantised. */
  get packed(): Packed | null {
    return retraceOn(() => this.#packed);
  }

  /** Packs `weight` into variables that are never trained, and frees it. Messages name the `layer`. */
  pack(layer: string, weight: Variable, options?: QuantizeOptions): void {
    this.#requireFloats(`${layer}.quantize`);
    scope(() => this.#replace(weight, quantize(weight, options)));
  }

  /** The same for a weight that is packed already, and stays the caller's. */
  adopt(layer: string, weight: Variable, packed: Packed): void {
    const op = `${layer}.setPacked`;
    this.#requireFloats(op);
    const [rows, ...inRow] = checkPacked(op, packed);
    const shape = formatShape([rows, sizeOf(inRow)]);
    if (shape !== formatShape(weight.shape)) {
      throw new ShapeError(`${op}: the weight must be ${formatShape(weight.shape)}, but is ${shape}`);
    }
    if (packed.codes.device !== weight.device) {
      throw new DeviceError(`${op}: the weight must be on the layer's device, "${weight.device.name}"`);
    }
    this.#replace(weight, packed);
  }

  /** For a layer that has a weight in floats again. The parts are the caller's to free. */
  clear(): void {
    this.#packed = null;
  }

  /** The layer's members, with the packed parts in the place of its `weight`. */
  substitute(members: Iterable<[string, unknown]>): Iterable<[string, unknown]> {
    const { packed } = this;
    if (!packed) return members;
    const parts = Object.entries(packed).map(([name, part]): [string, unknown] => [`weight.${name}`, part]);
    return [...members].flatMap((member) => (member[0] === 'weight' ? parts : [member]));
  }

  #requireFloats(op: string): void {
    if (this.#packed) throw new ArgumentError(`${op}: the layer is quantised already`);
  }

  #replace(weight: Variable, packed: Packed): void {
    this.#packed = mapPacked(packed, (part, name) => (name === 'ranges' ? fixedParameter(part) : buffer(part)));
    weight.dispose();
  }
}
