import { gemm, scope, type Tensor, type Variable, variable, zeros } from '@tensorloom/core';
import { dropout } from '@tensorloom/core/fused';
import { Module } from '../module.js';
import { isTrainable, setFrozen } from '../roles.js';
import { uniform } from './parameter.js';

/** The settings of one layer's LoRA. */
export interface LoraSettings {
  readonly rank: number;
  /** The product of the factors is multiplied by alpha / rank. */
  readonly alpha: number;
  /** The chance that an input of the factors is dropped in training mode. */
  readonly dropout: number;
}

/** What a layer adds to its weight: alpha / rank · b · a. In its state, the factors are `lora_A.weight` and `lora_B.weight`. */
export interface Lora extends LoraSettings {
  /** `[rank, in]` */
  readonly a: Variable;
  /** `[out, rank]` */
  readonly b: Variable;
}

/**
 * A layer that multiplies by one matrix, and so can take LoRA, as `Linear` does. A subclass passes its result through `withLora`,
 * and includes `super.members()` if it lists its members itself.
 */
export abstract class Projection extends Module {
  /** Its shape and dtype can be read even after packing has freed it. */
  abstract readonly weight: Variable;
  /** What `applyLora` gave it, until `mergeLora`. */
  declare readonly appliedLora: Lora | null;
  #hasMerged = false;

  constructor() {
    super();
    // A field makes a compiled function follow it. It is not enumerable, since `members` names the factors as PEFT does.
    Object.defineProperty(this, 'appliedLora', { value: null, writable: true });
  }

  /** Whether its weight is `[in, out]`, and not `[out, in]`. */
  get isTransposed(): boolean {
    return false;
  }

  /** A new tensor: its weight as `[out, in]`, unpacked and without LoRA. */
  protected abstract baseMatrix(): Tensor;

  /** Takes a matrix `[out, in]`, which stays the caller's, as a weight in floats. `weight` is a new variable after that. */
  protected abstract replaceMatrix(matrix: Tensor): void;

  /** Whether LoRA has been merged into its weight, which is then no longer that of the base. */
  get hasMerged(): boolean {
    return this.#hasMerged;
  }

  /** A new tensor: the matrix `[out, in]` that it multiplies by, in floats and with its LoRA. */
  mergedMatrix(): Tensor {
    return scope(() => {
      const [matrix, lora] = [this.baseMatrix(), this.appliedLora];
      // The sum is made in the factors' dtype, so that it is rounded only once.
      return lora ? gemm(lora.b, lora.a, { alpha: lora.alpha / lora.rank, c: matrix }).cast(matrix.dtype) : matrix;
    });
  }

  /** `y`, the layer's own result for `x`, with what LoRA adds to it. It takes `y` over. */
  protected withLora(x: Tensor, y: Tensor): Tensor {
    const lora = this.appliedLora;
    if (!lora) return y;
    try {
      return scope(() => {
        const { a, b, alpha, rank } = lora;
        const kept = lora.dropout > 0 ? dropout(x, lora.dropout, { training: this.training }) : x;
        const narrow = gemm(kept.reshape([-1, a.shape[1]]), a, { transposeB: true, alpha: alpha / rank });
        const sum = gemm(narrow, b, { transposeB: true, c: y.reshape([-1, b.shape[0]]) });
        return sum.cast(y.dtype).reshape(y.shape);
      });
    } finally {
      y.dispose();
    }
  }

  protected override members(): Iterable<[string, unknown]> {
    const own = [...super.members()];
    const lora = this.appliedLora;
    return lora ? [...own, ['lora_A.weight', lora.a], ['lora_B.weight', lora.b]] : own;
  }

  /** @internal Factors that change nothing at first, as PEFT's. Small updates would be lost in a narrow float. */
  makeLora(settings: LoraSettings): Lora {
    const { shape, dtype, device } = this.weight;
    const [outputs, inputs] = this.isTransposed ? shape.toReversed() : shape;
    const options = { device, dtype: dtype === 'float64' ? dtype : ('float32' as const) };
    const [a, b] = scope(() => {
      const first = [
        uniform(1 / Math.sqrt(inputs))([settings.rank, inputs], options),
        zeros([outputs, settings.rank], options),
      ];
      return first.map((factor) => variable(factor));
    });
    return { ...settings, a, b };
  }

  /** @internal */
  setLora(lora: Lora | null): void {
    Object.assign(this, { appliedLora: lora });
  }

  /** @internal The weight gets a new variable, since another layer may share the old one. The caller frees what is left. */
  absorbLora(): void {
    const wasTrained = !this.weight.isDisposed && isTrainable(this.weight);
    scope(() => this.replaceMatrix(this.mergedMatrix()));
    setFrozen(this.weight, !wasTrained);
    this.setLora(null);
    this.#hasMerged = true;
  }
}
