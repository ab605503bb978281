import {
  ArgumentError,
  CheckError,
  check,
  type Device,
  DeviceError,
  DTypeError,
  isTensor,
  ShapeError,
  scope,
  type Tensor,
  type Variable,
  variable,
  where,
  zeros,
} from '@tensorloom/core';
import {
  checkEach,
  checkOptions,
  declareState,
  describe,
  type FloatDType,
  formatShape,
  hasFailed,
  isFloat,
  pardon,
  RULES,
  TENSOR,
} from '@tensorloom/core/toolkit';

const KEEPS_FAILED_WORK =
  'KVCache.truncate: some of the positions to keep come from work that failed; keep fewer, or reset';

/** Options of {@link KVCache}. */
export interface KVCacheOptions {
  /** Default: 1. */
  batch?: number;
  numKvHeads: number;
  headDim: number;
  /** How many positions it can hold. Their memory is taken at once. */
  maxLength: number;
  /** Default: `'float32'`. */
  dtype?: FloatDType;
  /** Default: the default device. */
  device?: Device;
}

/** What attention needs from a {@link KVCache}. The handles are the caller's to dispose. */
export interface CachedKeys {
  /** `[batch, numKvHeads, maxLength, headDim]`; only the first `keyLengths` positions mean anything. */
  keys: Tensor;
  /** Shaped as `keys`. */
  values: Tensor;
  /** int32 `[batch]`, for the attention option of that name. */
  keyLengths: Tensor;
}

/**
 * The keys and values of the positions that one attention layer has seen. Shapes never change and the length lives on
 * the device, so one compiled step serves every position.
 *
 * @example
 * const y = scope(() => {
 *   const { keys, values, keyLengths } = cache.append(k, v);
 *   return scaledDotProductAttention(q, keys, values, { causal: true, keyLengths });
 * });
 */
export class KVCache {
  /** How many positions it can hold. */
  readonly maxLength: number;
  readonly #keys: Variable;
  readonly #values: Variable;
  readonly #length: Variable;
  /** How many positions were appended before any check behind them failed. Without a failure it is the length. */
  readonly #soundLength: Variable;
  /** Set during `inLockstep`. Two caches with the same `history` have the same length. */
  #lockstep?: { readonly leader: KVCache; history: string };

  constructor(options: KVCacheOptions) {
    checkOptions('KVCache', options, ['batch', 'numKvHeads', 'headDim', 'maxLength', 'dtype', 'device']);
    const { batch = 1, numKvHeads, headDim, maxLength, dtype = 'float32', device } = options;
    checkEach('KVCache', RULES.count, { batch, numKvHeads, headDim, maxLength });
    if (!isFloat(dtype)) throw new DTypeError(`KVCache: dtype must be a float, but is ${describe(dtype)}`);
    const shape = [batch, numKvHeads, maxLength, headDim];
    this.maxLength = maxLength;
    [this.#keys, this.#values, this.#length, this.#soundLength] = scope(() => {
      const none = zeros([], { dtype: 'int32', device });
      return [zeros(shape, { dtype, device }), zeros(shape, { dtype, device }), none, none].map(variable);
    });
    declareState(this, [...this.#contents, this.#soundLength]);
  }

  /**
   * Runs a pass through layers whose caches hold the same positions, and gives its result. The first cache's length
   * stands for all, so it is checked and advanced once, which spares every other layer a kernel. If the pass throws,
   * what it had appended is taken back.
   *
   * @example
   * const y = KVCache.inLockstep(caches, () => layers.reduce((x, layer, i) => layer.forward(x, { cache: caches[i] }), x));
   */
  static inLockstep<Result>(caches: readonly KVCache[], pass: () => Result): Result {
    if (!Array.isArray(caches) || !caches.every((cache) => cache instanceof KVCache)) {
      throw new ArgumentError(`KVCache.inLockstep: expected a list of KVCaches, not ${describe(caches)}`);
    }
    const [leader, ...others] = caches;
    try {
      for (const cache of others) cache.#length.assign(leader.#length);
      for (const cache of caches) cache.#lockstep = { leader, history: `${cache.maxLength}` };
      const result = undoOnFailure(leader, pass, others);
      if (leader) leader.#noteSoundLength(caches);
      return result;
    } finally {
      for (const cache of caches) cache.#lockstep = undefined;
    }
  }

  /** How many positions it holds, as an int32 scalar. It stays the cache's, and follows it: do not dispose it. */
  get length(): Tensor {
    return this.#length;
  }

  /**
   * Adds `k` and `v`, both `[batch, numKvHeads, positions, headDim]`. The write is in place as long as the handles from
   * the last call have been freed. What does not fit is not added, and is a failed `check`: the results and the cache reject
   * their reads until it is truncated or reset. If even an empty cache would be too small, this call throws.
   */
  append(k: Tensor, v: Tensor): CachedKeys {
    const count = this.#countPositions(k, v);
    if (count > this.maxLength) throw new CheckError(this.#describeOverflow(count));

    return scope(() => {
      // Positions past the end are not written, and those before it are hidden by the unchanged length.
      const place = { axis: 2, start: this.#length, outOfRange: 'ignore' } as const;
      this.#keys.write(k, place);
      this.#values.write(v, place);
      this.#length.assign(this.#lengthAfter(count));
      if (!this.#lockstep) this.#noteSoundLength([this]);

      const { shape } = this.#keys;
      return {
        keys: this.#keys.reshape(shape),
        values: this.#values.reshape(shape),
        keyLengths: this.#length.broadcastTo([shape[0]]),
      };
    });
  }

  /**
   * Forgets all but the first `length` positions, which may be an int32 scalar. One that holds fewer is left as it is.
   * After a failed check the cache works again, if all those positions were appended before the failure.
   */
  truncate(length: number | Tensor): void {
    if (isTensor(length) ? length.dtype !== 'int32' || length.ndim > 0 : !Number.isInteger(length) || length < 0) {
      const found = isTensor(length) ? `${length.dtype} ${formatShape(length.shape)}` : describe(length);
      throw new ArgumentError(
        `KVCache.truncate: length must be a whole number, 0 or more, or an int32 scalar, but is ${found}`,
      );
    }
    this.#lockstep = undefined;
    scope(() => {
      const isFailed = length === 0 ? undefined : hasFailed(this.#contents);
      for (const state of [...this.#contents, this.#soundLength]) pardon(state);
      const kept = isTensor(length) ? length.maximum(0) : Math.min(length, this.maxLength);
      if (isFailed) check(isFailed.logicalAnd(this.#soundLength.less(kept)).logicalNot(), KEEPS_FAILED_WORK);
      this.#length.assign(this.#length.minimum(kept));
      this.#soundLength.assign(this.#soundLength.minimum(kept));
    });
  }

  /** Forgets every position and any failed check, and keeps the memory. */
  reset(): void {
    this.truncate(0);
  }

  /** Frees the memory. */
  dispose(): void {
    for (const state of [...this.#contents, this.#soundLength]) state.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  get #contents(): Variable[] {
    return [this.#keys, this.#values, this.#length];
  }

  /** Call it after an append to `caches`, which have this one's length. */
  #noteSoundLength(caches: readonly KVCache[]): void {
    scope(() => {
      const soundLength = where(hasFailed(caches.flatMap((cache) => cache.#contents)), this.#soundLength, this.#length);
      for (const cache of caches) cache.#soundLength.assign(soundLength);
    });
  }

  /** It is unchanged if the positions do not fit. Call it in a scope. */
  #lengthAfter(count: number): Tensor {
    if (this.#lockstep) {
      this.#lockstep.history += `+${count}`;
      const { leader, history } = this.#lockstep;
      if (leader !== this && leader.#lockstep?.history === history) return leader.#length;
    }
    const fits = this.#length.lessEqual(this.maxLength - count);
    check(fits, this.#describeOverflow(count));
    return where(fits, this.#length.add(count), this.#length);
  }

  #describeOverflow(count: number): string {
    return `KVCache overflow: ${count} more positions do not fit in a maxLength of ${this.maxLength}`;
  }

  #countPositions(k: Tensor, v: Tensor): number {
    checkEach('KVCache.append', TENSOR, { k, v });
    const { shape, dtype, device } = this.#keys;
    const count = k.shape[2];
    if ([k, v].some((x) => x.shape.join() !== shape.with(2, count).join())) {
      const wanted = `[${shape[0]}, ${shape[1]}, positions, ${shape[3]}]`;
      throw new ShapeError(
        `KVCache.append: k and v must both be ${wanted}, but are ${formatShape(k.shape)} and ${formatShape(v.shape)}`,
      );
    }
    if (k.dtype !== dtype || v.dtype !== dtype) {
      throw new DTypeError(`KVCache.append: k and v must be ${dtype}, but are ${k.dtype} and ${v.dtype}`);
    }
    if (k.device !== device || v.device !== device) {
      throw new DeviceError(`KVCache.append: k and v must be on the cache's device, "${device.name}"`);
    }
    return count;
  }
}

/** Calls `fn`, and if that throws, takes back what it had appended to `cache`, and to `others` of the same length. */
export function undoOnFailure<Result>(
  cache: KVCache | null | undefined,
  fn: () => Result,
  others: readonly KVCache[] = [],
): Result {
  if (!(cache instanceof KVCache)) return fn();
  const length = cache.length.reshape([]);
  try {
    return fn();
  } catch (error) {
    for (const each of [cache, ...others]) each.truncate(length);
    throw error;
  } finally {
    length.dispose();
  }
}
