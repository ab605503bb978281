import {
  ArgumentError,
  arange,
  check,
  DTypeError,
  randn,
  scope,
  type Tensor,
  type Variable,
  where,
} from '@tensorloom/core';
import { type PackedWeight, type QuantizeOptions, quantizedMatmul } from '@tensorloom/core/fused';
import { checkEach, describe, quantizedGather, RULES, TENSOR } from '@tensorloom/core/toolkit';
import { Module } from '../module.js';
import { linear } from './linear.js';
import { Packing } from './packing.js';
import { type LayerOptions, parameterMaker } from './parameter.js';

/** Options of {@link Embedding}. */
export interface EmbeddingOptions extends LayerOptions {
  /** An id whose row starts as zeros, and gets no gradient. A negative one counts from the end. */
  paddingIdx?: number | null;
}

/** A table of vectors, looked up by id. It starts standard normal, as PyTorch's does. */
export class Embedding extends Module {
  /** `[numEmbeddings, embeddingDim]`. It is freed by `quantize`. */
  readonly weight: Variable;
  readonly #paddingIdx?: number;
  readonly #packing = new Packing();

  constructor(numEmbeddings: number, embeddingDim: number, options: EmbeddingOptions = {}) {
    super();
    checkEach('Embedding', RULES.count, { numEmbeddings, embeddingDim });
    const parameter = parameterMaker('Embedding', options, ['paddingIdx']);
    const padding = checkPaddingIdx(options.paddingIdx, numEmbeddings);
    this.#paddingIdx = padding;
    this.weight = parameter([numEmbeddings, embeddingDim], (shape, { dtype, device }) => {
      const rows = randn(shape, { dtype, device });
      if (padding === undefined) return rows;
      return where(arange(numEmbeddings, { dtype: 'int32', device }).equal(padding).unsqueeze(-1), 0, rows);
    });
  }

  /** int32 `[...]` to `[..., embeddingDim]`. An id out of range is a failed `check`. */
  forward(ids: Tensor): Tensor {
    checkEach('Embedding', TENSOR, { ids });
    if (ids.dtype !== 'int32') {
      const remedy =
        ids.dtype === 'bool' ? 'a mask picks no rows, so use where' : "create them with { dtype: 'int32' }";
      throw new DTypeError(`Embedding: ids must be int32, but are ${ids.dtype}; ${remedy}`);
    }
    const { packed } = this;
    const [count] = (packed?.codes ?? this.weight).shape;
    return scope(() => {
      check(ids.greaterEqual(0).logicalAnd(ids.less(count)), `Embedding: an id is out of the range 0 to ${count - 1}`);
      if (packed) return quantizedGather(packed, ids);
      const rows = this.weight.take(ids, 0, { outOfRange: 'ignore' });
      if (this.#paddingIdx === undefined) return rows;
      return where(ids.equal(this.#paddingIdx).unsqueeze(-1), rows.stopGradient(), rows);
    });
  }

  /** `[..., embeddingDim]` to `[..., numEmbeddings]`: the product with each row, as an output head that is tied to the table. */
  asLinear(x: Tensor): Tensor {
    const { packed } = this;
    return packed ? quantizedMatmul(x, packed) : linear(x, this.weight);
  }

  /** The table after `quantize`, and `null` before. It stays the layer's. */
  get packed(): PackedWeight | null {
    return this.#packing.packed;
  }

  /**
   * Packs the table and frees the float one, which no other layer may share: tie a head with `asLinear`. In the layer's
   * state, `weight` becomes `weight.codes` and `weight.ranges`, which are never trained.
   */
  quantize(options?: QuantizeOptions): this {
    this.#packing.pack('Embedding', this.weight, options);
    return this;
  }

  protected override members(): Iterable<[string, unknown]> {
    return this.#packing.substitute(super.members());
  }
}

function checkPaddingIdx(index: number | null | undefined, count: number): number | undefined {
  if (index === undefined || index === null) return undefined;
  if (Number.isInteger(index) && index >= -count && index < count) return index < 0 ? index + count : index;
  throw new ArgumentError(`Embedding: paddingIdx must be one of its ${count} ids, but is ${describe(index)}`);
}
