import { check, DTypeError, randn, scope, type Tensor, type Variable } from '@tensorloom/core';
import { requireSizes, requireTensors } from '../arguments.js';
import { Module } from '../module.js';
import { type LayerOptions, parameterMaker } from './parameter.js';

/** A table of vectors, looked up by id. It starts standard normal, as PyTorch's does. */
export class Embedding extends Module {
  /** `[numEmbeddings, embeddingDim]` */
  readonly weight: Variable;

  constructor(numEmbeddings: number, embeddingDim: number, options: LayerOptions = {}) {
    super();
    requireSizes('Embedding', { numEmbeddings, embeddingDim });
    this.weight = parameterMaker('Embedding', options, [])([numEmbeddings, embeddingDim], randn);
  }

  /** int32 `[...]` to `[..., embeddingDim]`. An id out of range makes the device's next read a `CheckError`. */
  forward(ids: Tensor): Tensor {
    requireTensors('Embedding', { ids });
    if (ids.dtype !== 'int32') {
      throw new DTypeError(`Embedding: ids must be int32, but are ${ids.dtype}; create them with { dtype: 'int32' }`);
    }
    const [count] = this.weight.shape;
    return scope(() => {
      check(ids.greaterEqual(0).logicalAnd(ids.less(count)), `Embedding: an id is out of the range 0 to ${count - 1}`);
      return this.weight.take(ids, 0);
    });
  }
}
