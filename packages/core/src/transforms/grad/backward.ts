import { scalarTypeOf } from '../../data/dtype.js';
import type { Region } from '../../data/layout.js';
import { type Shape, sizeOf } from '../../data/shape.js';
import { constant } from '../../kernel/formula/term.js';
import { add } from '../../ops/binary.js';
import { zeros } from '../../ops/create.js';
import { assemble } from '../../ops/region.js';
import { gradientDTypeOf } from '../../tensor/precision.js';
import { scope } from '../../tensor/scope.js';
import type { Value } from '../../tensor/storage.js';
import type { GradientRule, Patch, Tape } from '../../tensor/tape.js';
import { isTensor, Tensor } from '../../tensor/tensor.js';

/** A value and its cotangent, which the backward pass takes over. */
export type Seed = readonly [Value, Tensor];

/** Empties the tape, and gives the cotangent of each source. The caller's scope frees what is left over. */
export function backpropagate(tape: Tape, seeds: readonly Seed[], sources: readonly Value[]): Map<Value, Tensor> {
  const cotangents = new Map<Value, Cotangent>();
  const cotangentOf = (value: Value) => {
    const cotangent = cotangents.get(value) ?? new Cotangent(value);
    cotangents.set(value, cotangent);
    return cotangent;
  };
  const isDue = ({ outputs }: GradientRule) => outputs.some((output) => cotangents.has(output));

  for (const [value, cotangent] of seeds) cotangentOf(value).add(cotangent);
  tape.unwind(isDue, ({ inputs, outputs, backward }) => {
    const used = outputs.map((output) => cotangents.has(output));
    const given = outputs.map((output) => cotangentOf(output).total());
    const wanted = inputs.map((input) => tape.tracked.has(input));
    // Fresh handles, since a rule may pass a cotangent on as it is, or give one gradient for two inputs.
    const parts = scope(() =>
      backward(given, wanted, used).map((part, index) => part && wanted[index] && freshPart(part)),
    );
    for (const output of outputs) cotangents.delete(output);
    for (const cotangent of given) cotangent.dispose();
    for (const [index, part] of parts.entries()) if (part) cotangentOf(inputs[index]).add(part);
  });
  return new Map(sources.map((source) => [source, cotangentOf(source).total()]));
}

function freshPart(part: Tensor | Patch): Tensor | Patch {
  return isTensor(part) ? new Tensor(part.value) : { ...part, tensor: new Tensor(part.tensor.value) };
}

/** The first and the last index that a region reaches along each axis. */
type Bounds = readonly (readonly [first: number, last: number])[];

/** A patch that lies among more than this many is not compared with each. */
const MOST_COMPARISONS = 1024;

/**
 * The sum of the gradients that the uses of one value give. It owns them. Patches that lie apart wait, and are then
 * written side by side: the pieces of a `split` cost one pass over the whole, not one each.
 */
class Cotangent {
  readonly #value: Value;
  #sum?: Tensor;
  #patches: (Patch & { readonly bounds: Bounds })[] = [];
  /** Encloses them all. */
  #hull?: Bounds;

  constructor(value: Value) {
    this.#value = value;
  }

  add(part: Tensor | Patch): void {
    if (isTensor(part)) {
      const earlier = this.#sum;
      this.#sum = earlier ? add(earlier, part) : part;
      if (earlier) for (const summand of [earlier, part]) summand.dispose();
      return;
    }
    const bounds = boundsOf(part.region, this.#value.shape);
    if (this.#mayOverlap(bounds)) this.#addPatches();
    this.#patches.push({ ...part, bounds });
    this.#hull = enclose(this.#hull ?? bounds, bounds);
  }

  total(): Tensor {
    if (this.#patches.length > 0) this.#addPatches();
    const { device, dtype } = this.#value.storage;
    this.#sum ??= zeros(this.#value.shape, { dtype, device });
    return this.#sum;
  }

  #mayOverlap(bounds: Bounds): boolean {
    if (!this.#hull || !overlap(this.#hull, bounds)) return false;
    return this.#patches.length > MOST_COMPARISONS || this.#patches.some((patch) => overlap(patch.bounds, bounds));
  }

  #addPatches(): void {
    const { shape, storage } = this.#value;
    const { device } = storage;
    const dtype = gradientDTypeOf(this.#value);
    const patches = this.#patches.splice(0);
    this.#hull = undefined;
    const covered = patches.reduce((count, { tensor }) => count + tensor.size, 0);
    const pieces = patches.map(({ tensor, region }) => ({ value: tensor.value, region }));
    const background = covered < sizeOf(shape) ? constant(0, scalarTypeOf(dtype)) : undefined;
    const whole = assemble({ device, dtype, shape }, pieces, background);
    for (const { tensor } of patches) tensor.dispose();
    this.add(whole);
  }
}

function boundsOf(region: Region, whole: Shape): Bounds {
  return whole.map((_, axis) => {
    // Under this layout an element's address is its index along the axis.
    const { shape, strides, offset } = region({ shape: whole, strides: whole.map(() => 0).with(axis, 1), offset: 0 });
    const reaches = strides.map((stride, each) => stride * (shape[each] - 1));
    const extreme = (pick: typeof Math.min) => reaches.reduce((total, reach) => total + pick(0, reach), offset);
    return [extreme(Math.min), extreme(Math.max)];
  });
}

function enclose(a: Bounds, b: Bounds): Bounds {
  return a.map(([first, last], axis) => [Math.min(first, b[axis][0]), Math.max(last, b[axis][1])]);
}

function overlap(a: Bounds, b: Bounds): boolean {
  return a.every(([first, last], axis) => first <= b[axis][1] && b[axis][0] <= last);
}
