import { ArgumentError, ShapeError, scope, type Tensor, type Variable, zeros } from '@tensorloom/core';
import {
  type AttentionOptions,
  attention,
  attentionWithWeights,
  checkChance,
  type RopeOptions,
  rope,
} from '@tensorloom/core/fused';
import { checkEach, checkOptions, describe, formatShape, OPTIONS, RULES, TENSOR } from '@tensorloom/core/toolkit';
import { checkMaskAxes, joinHeads, splitHeads } from '../attention.js';
import { KVCache, undoOnFailure } from '../cache/kv-cache.js';
import { Module } from '../module.js';
import { Linear, linear } from './linear.js';
import { type LayerOptions, parameterMaker, uniform } from './parameter.js';

/** The options that {@link MultiHeadAttention} and the transformer layers share. */
export interface SelfAttentionOptions extends LayerOptions {
  /** The chance of dropping, in training mode. Default: 0, but 0.1 in the transformer layers. */
  dropout?: number;
  /** Default: `true`. */
  bias?: boolean;
  /** Inputs are always batch-first. */
  batchFirst?: true;
  /** Fewer than `numHeads` gives grouped-query attention, and as many fewer rows in the projections. */
  numKvHeads?: number;
  /** Turns queries and keys by their positions. A tensor of `frequencies` stays the caller's, and must stay alive. */
  rope?: boolean | Omit<RopeOptions, 'offset'> | null;
}

/** Options of {@link MultiHeadAttention}'s constructor. */
export interface MultiHeadAttentionLayerOptions extends SelfAttentionOptions {
  /** The width of `key`. Default: `embedDim`. */
  kdim?: number;
  /** The width of `value`. Default: `embedDim`. */
  vdim?: number;
  /** Not supported. */
  addBiasKv?: false;
  /** Not supported. */
  addZeroAttn?: false;
}

/** The options of attention, and a cache. */
export interface CachedAttentionOptions extends AttentionOptions {
  /** Gets this call's keys and values, and the queries attend to all that it then holds. Masks span its `maxLength`. */
  cache?: KVCache | null;
}

/** Options of {@link MultiHeadAttention.forward}. */
export interface AttendOptions extends CachedAttentionOptions {
  /** `[batch, keys, kdim]`. Default: `x`. */
  key?: Tensor | null;
  /** `[batch, keys, vdim]`. Default: `key`. */
  value?: Tensor | null;
  /** Gives `{ output, weights }`. Default: `false`. */
  needWeights?: boolean;
  /** Whether the weights are averaged over the heads. Default: `true`. */
  averageAttnWeights?: boolean;
}

/** What {@link MultiHeadAttention.forward} gives with `needWeights`. */
export interface AttentionResult {
  output: Tensor;
  /** `[batch, queries, keys]`, or `[batch, heads, queries, keys]` if they are not averaged. */
  weights: Tensor;
}

const LAYER = 'MultiHeadAttention';
/** PyTorch's options of which only one value is supported. */
const FIXED_OPTIONS = { batchFirst: true, addBiasKv: false, addZeroAttn: false } as const;

/**
 * Attention with its four projections, whose parameters have the names, shapes and initial values of PyTorch's.
 *
 * @example
 * const attention = new MultiHeadAttention(512, 8, { numKvHeads: 2, rope: { base: 10000 } });
 * const y = attention.forward(x, { causal: true, cache });
 */
export class MultiHeadAttention extends Module {
  /** The rows for queries, then keys, then values. If `kdim` or `vdim` is not `embedDim`, the next three replace it. */
  readonly in_proj_weight: Variable | null;
  readonly q_proj_weight: Variable | null;
  readonly k_proj_weight: Variable | null;
  readonly v_proj_weight: Variable | null;
  readonly in_proj_bias: Variable | null;
  readonly out_proj: Linear;
  readonly numHeads: number;
  readonly numKvHeads: number;
  readonly headDim: number;
  /** The chance that a weight is dropped, in training mode. */
  dropout: number;
  /** Of the query, the key and the value, before their projections and after. */
  readonly #widths: { readonly before: readonly number[]; readonly after: readonly number[] };
  readonly #rope?: RopeOptions;

  constructor(embedDim: number, numHeads: number, options: MultiHeadAttentionLayerOptions = {}) {
    super();
    const own = ['dropout', 'bias', 'kdim', 'vdim', 'batchFirst', 'addBiasKv', 'addZeroAttn'] as const;
    const parameter = parameterMaker(LAYER, options, [...own, 'numKvHeads', 'rope']);
    const { dropout = 0, bias = true, kdim = embedDim, vdim = embedDim, numKvHeads = numHeads } = options;
    checkEach(LAYER, RULES.count, { embedDim, numHeads, numKvHeads, kdim, vdim });
    checkSupported(options);
    if (embedDim % numHeads !== 0) {
      throw new ShapeError(`${LAYER}: an embedDim of ${embedDim} does not divide into ${numHeads} heads`);
    }
    if (numHeads % numKvHeads !== 0) {
      throw new ShapeError(`${LAYER}: ${numHeads} heads cannot share ${numKvHeads} KV heads evenly`);
    }
    this.numHeads = numHeads;
    this.numKvHeads = numKvHeads;
    this.headDim = embedDim / numHeads;
    const kvDim = numKvHeads * this.headDim;
    this.#widths = { before: [embedDim, kdim, vdim], after: [embedDim, kvDim, kvDim] };
    this.dropout = checkChance(LAYER, 'dropout', dropout);
    this.#rope = checkRope(options, this.headDim);

    const { dtype, device, initialize } = options;
    const xavier = (rows: number, columns: number) =>
      parameter([rows, columns], uniform(Math.sqrt(6 / (rows + columns))));
    const isPacked = kdim === embedDim && vdim === embedDim;
    try {
      this.in_proj_weight = isPacked ? xavier(embedDim + 2 * kvDim, embedDim) : null;
      this.q_proj_weight = isPacked ? null : xavier(embedDim, embedDim);
      this.k_proj_weight = isPacked ? null : xavier(kvDim, kdim);
      this.v_proj_weight = isPacked ? null : xavier(kvDim, vdim);
      this.in_proj_bias = bias ? parameter([embedDim + 2 * kvDim], zeros) : null;
      this.out_proj = new Linear(embedDim, embedDim, { bias, dtype, device, initialize });
      if (initialize !== false) scope(() => this.out_proj.bias?.assign(zeros([embedDim], { dtype, device })));
    } catch (error) {
      super.dispose();
      throw error;
    }
  }

  /** Attends from `x`, `[batch, sequence, embedDim]`, to itself or to `key` and `value`. The batch may be left out. */
  forward(x: Tensor, options?: AttendOptions & { needWeights?: false }): Tensor;
  forward(x: Tensor, options: AttendOptions & { needWeights: true }): AttentionResult;
  forward(x: Tensor, options?: AttendOptions): Tensor | AttentionResult;
  forward(x: Tensor, options: AttendOptions = {}): Tensor | AttentionResult {
    checkEach(LAYER, OPTIONS, { options });
    const { key, value, cache, needWeights = false, averageAttnWeights = true, ...rest } = options;
    const inputs = this.#checkInputs(x, key ?? x, value ?? key ?? x);
    const chance = checkChance(LAYER, 'dropout', rest.dropout ?? this.dropout);
    checkCache(options);
    checkMaskAxes(LAYER, 'mask', rest.mask, inputs);
    if (rest.keyLengths) checkEach(LAYER, TENSOR, { keyLengths: rest.keyLengths });

    return scope(() =>
      undoOnFailure(cache, () => {
        const [q, k, v] = this.#heads(inputs, options);
        const { keys = k, values = v, keyLengths } = cache?.append(k, v) ?? {};
        const settings = {
          ...rest,
          keyLengths:
            keyLengths && rest.keyLengths ? keyLengths.minimum(rest.keyLengths) : (keyLengths ?? rest.keyLengths),
          dropout: chance > 0 && this.training ? chance : 0,
        };
        const unbatch = (y: Tensor) => (x.ndim === 2 ? y.squeeze(0) : y);
        const finish = (heads: Tensor) => this.out_proj.forward(unbatch(joinHeads(heads)));
        if (!needWeights) return finish(attention(q, keys, values, settings));
        const { output, weights } = attentionWithWeights(q, keys, values, settings);
        return {
          output: finish(output),
          weights: unbatch(averageAttnWeights ? weights.mean(-3) : weights).cast(output.dtype),
        };
      }),
    );
  }

  #checkInputs(x: Tensor, key: Tensor, value: Tensor): Tensor[] {
    checkEach(LAYER, TENSOR, { x, key, value });
    const inputs = [x, key, value];
    const widths = this.#widths.before;
    const fits = (input: Tensor, index: number) => input.ndim === x.ndim && input.shape.at(-1) === widths[index];
    if (x.ndim >= 2 && inputs.every(fits) && key.shape.at(-2) === value.shape.at(-2)) return inputs;
    throw new ShapeError(
      `${LAYER}: x, key and value must be [batch, queries, ${widths[0]}], [batch, keys, ${widths[1]}] and ` +
        `[batch, keys, ${widths[2]}], or all lack the batch, but are ${inputs.map(({ shape }) => formatShape(shape)).join(', ')}`,
    );
  }

  /** The queries, keys and values as `[batch, heads, sequence, headDim]`, turned by their positions. */
  #heads(inputs: readonly Tensor[], options: AttendOptions): Tensor[] {
    const [q, k, v] = this.#project(inputs).map((y, index) =>
      splitHeads(y.ndim === 2 ? y.unsqueeze(0) : y, index === 0 ? this.numHeads : this.numKvHeads),
    );
    if (!this.#rope) return [q, k, v];
    const turn = (y: Tensor, offset: Tensor | number) => rope(y, { ...this.#rope, offset });
    const position = firstQueryPosition(q, k, options);
    return [turn(withEachOffset(q, position), position), turn(k, options.cache?.lengths() ?? 0), v];
  }

  /** Projects the query, the key and the value. Neighbours that are the same tensor share one product. */
  #project(inputs: readonly Tensor[]): Tensor[] {
    const separate = [this.q_proj_weight, this.k_proj_weight, this.v_proj_weight];
    const projected: Tensor[] = [];
    for (let first = 0, row = 0; first < inputs.length; first = projected.length) {
      let end = first + 1;
      while (this.in_proj_weight && inputs[end] === inputs[first]) end++;
      const widths = this.#widths.after.slice(first, end);
      const rows = [row, widths.reduce((sum, width) => sum + width, row)] as const;
      const weight = this.in_proj_weight?.slice(rows) ?? (separate[first] as Variable);
      projected.push(...linear(inputs[first], weight, this.in_proj_bias?.slice(rows)).split(widths, -1));
      row = rows[1];
    }
    return projected;
  }
}

/** Where causality puts the first query among the keys, of which `k` holds those that are not cached yet. */
function firstQueryPosition(q: Tensor, k: Tensor, { cache, causal, keyLengths }: AttendOptions): Tensor | number {
  if (causal !== true) return cache?.lengths() ?? 0;
  const [queries, keys] = [q, k].map(({ shape }) => shape[shape.length - 2]);
  const ahead = keys - queries;
  const lead = cache ? (ahead === 0 ? cache.lengths() : cache.lengths().add(ahead)) : ahead;
  // With lengths, which a cache has too, a row of fewer keys than queries is a padded one and starts at 0.
  if (!keyLengths) return typeof lead === 'number' || ahead >= 0 ? lead : lead.maximum(0);
  if (typeof lead === 'number' && lead <= 0) return 0;
  return keyLengths.cast('int32').sub(queries).minimum(lead).maximum(0);
}

/** Queries that a batch of keys shares are repeated, if each row turns them by its own length. */
function withEachOffset(q: Tensor, offset: Tensor | number): Tensor {
  if (typeof offset === 'number' || offset.size === 1) return q;
  const shape = q.shape.map((length, axis) => (length === 1 ? (offset.shape[axis] ?? 1) : length));
  if (offset.ndim > q.ndim - 2 || offset.shape.some((length, axis) => length !== 1 && length !== shape[axis])) {
    throw new ShapeError(
      `${LAYER}: keyLengths ${formatShape(offset.shape)} does not match the batch of q ${formatShape(q.shape)}`,
    );
  }
  return q.broadcastTo(shape);
}

function checkSupported(options: MultiHeadAttentionLayerOptions): void {
  for (const [name, only] of Object.entries(FIXED_OPTIONS)) {
    const given = options[name as keyof typeof FIXED_OPTIONS] ?? only;
    if (given !== only) throw new ArgumentError(`${LAYER}: ${name} can only be ${only}, but is ${describe(given)}`);
  }
}

function checkRope({ rope: given, device }: SelfAttentionOptions, headDim: number): RopeOptions | undefined {
  if (given === undefined || given === null || given === false) return undefined;
  const options = given === true ? {} : checkOptions(`${LAYER} (rope)`, given, ['base', 'interleaved', 'frequencies']);
  if (headDim % 2 !== 0) throw new ShapeError(`${LAYER}: rope needs heads of an even size, but they have ${headDim}`);
  // An empty input has the values checked now, and costs nothing.
  scope(() => void rope(zeros([0, headDim], { device }), options));
  return { ...options };
}

function checkCache({ cache, causal }: CachedAttentionOptions): void {
  if (cache === undefined || cache === null) return;
  if (!(cache instanceof KVCache))
    throw new ArgumentError(`${LAYER}: cache must be a KVCache, but is ${describe(cache)}`);
  if (causal === 'topLeft') {
    throw new ArgumentError(
      `${LAYER}: causal 'topLeft' would put new queries before the cached keys; use causal: true`,
    );
  }
}
