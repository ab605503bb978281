import { ArgumentError, retraceOn, scope, type Variable } from '@tensorloom/core';
import { type PackedWeight, type QuantizeOptions, quantize } from '@tensorloom/core/fused';
import { buffer, fixedParameter } from '../roles.js';

/** The packed form of a layer's `weight`, which it has once it is quantised. */
export class Packing {
  #packed: PackedWeight | null = null;

  /** A compiled function that reads this is traced again when the layer is quantised. */
  get packed(): PackedWeight | null {
    return retraceOn(() => this.#packed);
  }

  /** Packs `weight` into variables that are never trained, and frees it. Messages name the `layer`. */
  pack(layer: string, weight: Variable, options?: QuantizeOptions): void {
    if (this.#packed) throw new ArgumentError(`${layer}.quantize: the layer is quantised already`);
    scope(() => {
      const { bits, groupSize, codes, ranges } = quantize(weight, options);
      this.#packed = { bits, groupSize, codes: buffer(codes), ranges: fixedParameter(ranges) };
    });
    weight.dispose();
  }

  /** The layer's members, with the packed parts in the place of its `weight`. */
  substitute(members: Iterable<[string, unknown]>): Iterable<[string, unknown]> {
    if (!this.#packed) return members;
    const parts = Object.entries(this.#packed).map(([name, part]): [string, unknown] => [`weight.${name}`, part]);
    return [...members].flatMap((member) => (member[0] === 'weight' ? parts : [member]));
  }
}
