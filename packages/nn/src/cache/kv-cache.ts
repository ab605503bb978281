import { ArgumentError, CheckError, DTypeError, Scope, scope, type Tensor, variable, zeros } from '@tensorloom/core';
import { attention } from '@tensorloom/core/fused';
import { checkEach, checkOptions, declareState, describe, isFloat, RULES } from '@tensorloom/core/toolkit';
import { checkCounts, checkQueries, countPositions } from './arguments.js';
import { type LayerState, noteSoundLengths, Snapshot, truncate } from './layer-state.js';
import type { CachedKeys, KVCacheAttendOptions, KVCacheOptions } from './options.js';
import { type Placement, place } from './placement.js';
import { describeOverflow, Positions } from './positions.js';
import { Ring } from './ring.js';

const OPTIONS: (keyof KVCacheOptions)[] = [
  'batch',
  'numKvHeads',
  'headDim',
  'maxLength',
  'window',
  'maxRewind',
  'dtype',
  'device',
];

/** What the caches of one `inLockstep` share. */
interface Lockstep {
  /** By the history that ends with them. Two caches with the same history have the same positions. */
  readonly placements: Map<string, Placement>;
  /** It owns the tensors of the placements. */
  readonly owner: Scope;
  /** A history names `counts` by its place here. */
  readonly counts: (Tensor | undefined)[];
  readonly before: Snapshot;
}

/**
 * The keys and values of the positions that one attention layer has seen. Shapes never change and the lengths live on
 * the device, so one compiled step serves every position.
 *
 * @example
 * const y = cache.attend(q, k, v);
 */
export class KVCache {
  /** How many rows it has. */
  readonly batch: number;
  /** How many positions each row can have. */
  readonly maxLength: number;
  /** How many positions a query sees, if not all. */
  readonly window: number | undefined;
  readonly #state: LayerState;
  /** It is equal for two caches that place their keys alike. */
  readonly #form: string;
  /** Set during `inLockstep`. The history is the cache's form, and what has been appended. */
  #member?: { readonly lockstep: Lockstep; history: string };

  constructor(options: KVCacheOptions) {
    checkOptions('KVCache', options, OPTIONS);
    const { batch = 1, numKvHeads, headDim, maxLength, window, maxRewind = 32, dtype = 'float32', device } = options;
    checkEach('KVCache', RULES.count, { batch, numKvHeads, headDim, maxLength });
    if (window !== undefined) checkEach('KVCache', RULES.count, { window });
    checkEach('KVCache', RULES.whole, { maxRewind });
    if (!isFloat(dtype)) throw new DTypeError(`KVCache: dtype must be a float, but is ${describe(dtype)}`);
    const ring = window && window + maxRewind < maxLength ? new Ring(window, maxRewind) : undefined;
    const shape = [batch, numKvHeads, ring?.slots ?? maxLength, headDim];
    const [keys, values] = scope(() =>
      [zeros(shape, { dtype, device }), zeros(shape, { dtype, device })].map(variable),
    );
    const positions = new Positions(batch, maxLength, ring, keys.device);
    this.batch = batch;
    this.maxLength = maxLength;
    this.window = window;
    this.#state = { keys, values, positions };
    this.#form = `${batch} ${maxLength} ${ring?.window} ${ring?.slots}`;
    declareState(this, [keys, values, ...positions.variables], `${this.#form} ${window}`);
  }

  /**
   * Runs a pass through layers whose caches hold the same positions, and gives its result. The first cache's lengths
   * stand for all, so they are checked and advanced once, which spares every other layer a kernel. If the pass throws,
   * what it had appended is taken back.
   *
   * @example
   * const y = KVCache.inLockstep(caches, () => layers.reduce((x, layer, i) => layer.forward(x, { cache: caches[i] }), x));
   */
  static inLockstep<Result>(caches: readonly KVCache[], pass: () => Result): Result {
    if (!Array.isArray(caches) || !caches.every((cache) => cache instanceof KVCache)) {
      throw new ArgumentError(`KVCache.inLockstep: expected a list of KVCaches, not ${describe(caches)}`);
    }
    if (caches.length === 0) return pass();
    const layers = caches.map((cache) => cache.#state);
    scope(() => {
      for (const { positions } of layers.slice(1)) positions.follow(layers[0].positions);
    });
    const lockstep: Lockstep = { placements: new Map(), owner: new Scope(), counts: [], before: new Snapshot(layers) };
    try {
      for (const cache of caches) cache.#member = { lockstep, history: cache.#form };
      const result = pass();
      noteSoundLengths(layers);
      return result;
    } catch (error) {
      lockstep.before.restore();
      throw error;
    } finally {
      for (const cache of caches) cache.#member = undefined;
      lockstep.owner.dispose();
      lockstep.before.dispose();
    }
  }

  /** @internal For changing the state other than by an append, after which the cache is out of step with any others. */
  static takeOver(cache: KVCache): LayerState {
    cache.#member = undefined;
    return cache.#state;
  }

  /** How many positions its longest row has, as an int32 scalar. It stays the cache's, and follows it: do not dispose it. */
  get length(): Tensor {
    return this.#state.positions.length;
  }

  /** How many positions each row has now, as a new int32 `[batch]`. */
  lengths(): Tensor {
    return this.#state.positions.lengths.reshape([-1]);
  }

  /**
   * Adds `k` and `v`, both `[batch, numKvHeads, positions, headDim]`. The write is in place as long as the handles from
   * the last call have been freed. What does not fit is not added, and is a failed `check`: the results and the cache reject
   * their reads until it is truncated or reset. If even an empty cache would be too small, this call throws.
   */
  append(k: Tensor, v: Tensor): CachedKeys {
    if (this.window !== undefined) {
      throw new ArgumentError('KVCache.append: a cache with a window does not keep its keys in order; call attend');
    }
    const count = countPositions('KVCache.append', k, v, this.#state.keys);
    return scope(() => {
      const { keys, values } = this.#add(k, v, count);
      return { keys, values, keyLengths: this.lengths() };
    });
  }

  /**
   * Adds `k` and `v` as `append` does, and gives the causal attention of their queries, `[batch, heads, positions, headDim]`,
   * over all that it then holds.
   */
  attend(q: Tensor, k: Tensor, v: Tensor, options: KVCacheAttendOptions = {}): Tensor {
    checkOptions('KVCache.attend', options, ['scale', 'softcap', 'window', 'counts']);
    const { scale, softcap, window = this.window, counts } = options;
    const count = countPositions('KVCache.attend', k, v, this.#state.keys);
    checkQueries(q, k.shape[0], count);
    checkCounts(counts, k.shape[0]);
    if (this.window !== undefined && window !== this.window) {
      throw new ArgumentError(`KVCache.attend: the cache has a window of ${this.window}, not ${describe(window)}`);
    }
    const attend = () =>
      scope(() => {
        const { keys, values, hiding, shift } = this.#add(k, v, count, counts);
        const moved = (x: Tensor, indices?: Tensor) =>
          indices ? x.takeAlongAxis(indices, 2, { outOfRange: 'ignore' }) : x;
        // A ring's mask has the window in it.
        const settings = { scale, softcap, ...hiding, window: hiding.causal ? window : undefined };
        return moved(attention(moved(q, shift?.there), keys, values, settings), shift?.back);
      });
    // Attention may yet refuse its arguments, and a lockstep then takes the keys back.
    return this.#member ? attend() : KVCache.inLockstep([this], attend);
  }

  /**
   * Forgets all but the first `length` positions, which may be an int32 scalar, or `[batch]` with a length for each row. A row
   * that has fewer is left as it is. After a failed check the cache works again, if all those positions were appended before the
   * failure. With a window, going back further than the keys that it keeps is a failed check, and forgets nothing.
   */
  truncate(length: number | Tensor): void {
    truncate([KVCache.takeOver(this)], length);
  }

  /** Forgets every position and any failed check, and keeps the memory. */
  reset(): void {
    this.truncate(0);
  }

  /** Frees the memory. */
  dispose(): void {
    const { keys, values, positions } = this.#state;
    for (const state of [keys, values, ...positions.variables]) state.dispose();
  }

  [Symbol.dispose](): void {
    this.dispose();
  }

  /** Call it in a scope. */
  #add(k: Tensor, v: Tensor, count: number, counts?: Tensor): Placement & { keys: Tensor; values: Tensor } {
    if (count > this.maxLength) throw new CheckError(describeOverflow(count, this.maxLength));
    const state = this.#state;
    const placement = this.#place(count, counts);
    const [keys, values] = [placement.store(state.keys, k), placement.store(state.values, v)];
    placement.advance(state.positions);
    if (!this.#member) noteSoundLengths([state]);
    return { ...placement, keys, values };
  }

  #place(count: number, counts?: Tensor): Placement {
    const [member, { positions }] = [this.#member, this.#state];
    if (!member) return place(positions, count, counts);

    const { placements, owner, before, counts: known } = member.lockstep;
    if (!positions.ring?.takesInPlace(count) || member.history !== this.#form) before.saveRing(this.#state);
    if (!known.includes(counts)) known.push(counts);
    member.history += `+${count}:${known.indexOf(counts)}`;
    const placement = placements.get(member.history) ?? owner.run(() => place(positions, count, counts));
    placements.set(member.history, placement);
    return placement;
  }
}

/** Calls `fn`, and if that throws, takes back what it had appended to `cache`. */
export function undoOnFailure<Result>(cache: KVCache | null | undefined, fn: () => Result): Result {
  if (!(cache instanceof KVCache)) return fn();
  const lengths = cache.lengths();
  try {
    return fn();
  } catch (error) {
    cache.truncate(lengths);
    throw error;
  } finally {
    lengths.dispose();
  }
}
