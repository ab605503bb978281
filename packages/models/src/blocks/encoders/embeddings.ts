import { scope, type Tensor } from '@tensorloom/core';
import { Embedding, LayerNorm, type LayerOptions, Module } from '@tensorloom/nn';
import type { EncoderShape } from './encoder.js';

/** Settings of {@link EncoderEmbeddings}. */
export interface EmbeddingSettings extends EncoderShape {
  eps: number;
  /** The rows in the table of token types. With 0 there is no table. */
  tokenTypes: number;
  /**
   * Has positions count as RoBERTa's do: a token with this id takes the row of that number, and the others take the rows
   * after it in turn. Without it, a token's position is its column.
   */
  padId?: number;
}

/** The normalised sum of the vectors for a token, its position and its type. */
export class EncoderEmbeddings extends Module {
  readonly word_embeddings: Embedding;
  readonly position_embeddings: Embedding;
  readonly token_type_embeddings: Embedding | null;
  readonly LayerNorm: LayerNorm;
  readonly #padId: number | undefined;

  constructor(settings: EmbeddingSettings, options: LayerOptions = {}) {
    super();
    const { vocabSize, contextLength, tokenTypes, width, eps, padId } = settings;
    this.word_embeddings = new Embedding(vocabSize, width, options);
    this.position_embeddings = new Embedding(contextLength + (padId === undefined ? 0 : padId + 1), width, options);
    this.token_type_embeddings = tokenTypes > 0 ? new Embedding(tokenTypes, width, options) : null;
    this.LayerNorm = new LayerNorm(width, { eps, ...options });
    this.#padId = padId;
  }

  /** int32 `[batch, sequence]` to `[batch, sequence, width]`. */
  forward(ids: Tensor, tokenTypeIds?: Tensor): Tensor {
    return scope(() => {
      const [words, types] = [this.word_embeddings.forward(ids), this.#types(tokenTypeIds)];
      return this.LayerNorm.forward((types ? words.add(types) : words).add(this.#positions(ids)));
    });
  }

  #types(tokenTypeIds?: Tensor): Tensor | undefined {
    const table = this.token_type_embeddings;
    // A table of one row, as RoBERTa's, tells no types apart.
    return tokenTypeIds && table && table.weight.shape[0] > 1 ? table.forward(tokenTypeIds) : table?.weight.slice(0);
  }

  #positions(ids: Tensor): Tensor {
    const table = this.position_embeddings.weight;
    if (this.#padId === undefined) return table.slice([0, ids.shape[1]]);
    const counts = ids.notEqual(this.#padId).cast('int32');
    // No row can be out of range, so the device need not check.
    return table.take(counts.cumSum(1).mul(counts).add(this.#padId), 0, { outOfRange: 'ignore' });
  }
}
