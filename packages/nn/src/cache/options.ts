import type { Device, Tensor } from '@tensorloom/core';
import type { AttentionOptions } from '@tensorloom/core/fused';
import type { FloatDType } from '@tensorloom/core/toolkit';

/** Options of {@link KVCache}. */
export interface KVCacheOptions {
  /** Default: 1. */
  batch?: number;
  numKvHeads: number;
  headDim: number;
  /** How many positions each row can have. Their memory is taken at once. */
  maxLength: number;
  /** A query sees its own position and the `window - 1` before it, so the cache keeps only the latest `window + maxRewind`. */
  window?: number;
  /** With a `window`: how far `truncate` can go back from the longest that a row has been. Default: 32. */
  maxRewind?: number;
  /** Default: `'float32'`. */
  dtype?: FloatDType;
  /** Default: the default device. */
  device?: Device;
}

/** Options of {@link KVCache.attend}. */
export interface KVCacheAttendOptions extends Pick<AttentionOptions, 'scale' | 'softcap'> {
  /** Default: the cache's window. If it has one, no other will do. */
  readonly window?: number;
  /** int32 `[batch]`: how many of each row's positions come before its padding, which is not added. Default: all. */
  readonly counts?: Tensor;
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
