import { type AttentionLoops, SCRAMBLE } from '@tensorloom/core/backend';
import { type Int, int } from '../../assembler/int.js';
import { type Floats, floats, ints, splat, Uints } from '../../assembler/numbers.js';
import { Mask } from '../../assembler/vector.js';
import { tanh } from '../../math/exponential.js';
import { isTrue } from '../../math/scalar-ops.js';
import { indicesIn, type Lanes, type Place, type Range } from '../../task/lanes.js';
import type { Task } from '../../task/task.js';

/** What attention's code is specialised on. The window's length is one of the stage's sizes. */
export interface Options
  extends Pick<AttentionLoops, 'hasMask' | 'hasKeyLengths' | 'hasSoftcap' | 'hasDropout' | 'causal'> {
  readonly hasWindow: boolean;
}

export function optionsOf(kernel: AttentionLoops): Options {
  const { hasMask, hasKeyLengths, hasSoftcap, hasDropout, causal, window } = kernel;
  return { hasMask, hasKeyLengths, hasSoftcap, hasDropout, causal, hasWindow: window > 0 };
}

/** No longer than can matter, so that it fits an integer. */
export function windowOf({ window, shape }: AttentionLoops): number {
  return Math.min(window, shape[shape.length - 4] + shape[shape.length - 3]);
}

export function loopsOf(rank: number) {
  return { queries: rank - 4, keys: rank - 3, dim: rank - 2, valueDim: rank - 1 };
}

const SCALARS = { scale: 0, softcap: 1, rowSeed: 2, keySeed: 3, leastKept: 4, gain: 5 };

/** The meaning of attention's options, in one head. */
export class Rules {
  readonly #loops: ReturnType<typeof loopsOf>;
  readonly #keyCount: Int;
  /** From a query to the last key that causality lets it see. */
  readonly #lead: Int;

  constructor(
    private readonly task: Task,
    private readonly options: Options,
    head: Place,
  ) {
    this.#loops = loopsOf(task.rank);
    const keys = task.length(this.#loops.keys);
    const lengths = options.hasKeyLengths ? task.inputs[options.hasMask ? 4 : 3] : undefined;
    this.#keyCount = lengths ? lengths.load(head).lane(0).clamp(0, keys) : keys;
    const lead = this.#keyCount.sub(task.length(this.#loops.queries));
    // A length below the number of queries is that of a padded row, which starts at its first key.
    this.#lead = options.causal !== 'bottomRight' ? int(0) : lengths ? lead.clamp(0, keys) : lead;
  }

  /** The keys that any of these queries may see. */
  keysSeenBy({ from, to }: Range): Range {
    const { causal, hasWindow } = this.options;
    const within = (key: Int) => key.add(this.#lead).clamp(0, this.#keyCount);
    return {
      from: hasWindow ? within(from.sub(this.task.size('window')).add(1)) : int(0),
      to: causal === 'none' ? this.#keyCount : within(to),
    };
  }

  /** The queries that may see any of these keys. */
  queriesSeeing({ from, to }: Range): Range {
    const { causal, hasWindow } = this.options;
    const count = from.isBelow(this.#keyCount).select(this.task.length(this.#loops.queries), 0);
    const within = (query: Int) => query.sub(this.#lead).clamp(0, count);
    return {
      from: causal === 'none' ? int(0) : within(from),
      to: hasWindow ? within(to.add(this.task.size('window')).sub(1)) : count,
    };
  }

  /** From the products of queries and keys: their scores, -∞ where hidden, and each score's slope by its product. */
  scoresOf(products: Floats, place: Place, lanes: Lanes): { scores: Floats; slope: Floats } {
    const { task, options } = this;
    let slope = task.floatScalar(SCALARS.scale);
    let scores = products.mul(slope);
    if (options.hasSoftcap) {
      const cap = task.floatScalar(SCALARS.softcap);
      const bent = tanh(scores.div(cap));
      scores = bent.mul(cap);
      slope = slope.mul(floats(1).sub(bent.mul(bent)));
    }
    const { isSeen, bias } = this.#hidingAt(place, lanes);
    if (bias) scores = scores.add(bias);
    return { scores: isSeen ? scores.when(isSeen, -Infinity) : scores, slope };
  }

  /** Whether the queries see the keys. */
  sees(place: Place, lanes: Lanes): Mask {
    return this.#hidingAt(place, lanes).isSeen ?? ints(-1).as(Mask);
  }

  afterDropout(weights: Floats, place: Place, lanes: Lanes): Floats {
    const { task } = this;
    if (!this.options.hasDropout) return weights;
    const scalar = (index: number) => task.scalar(index, 'uint32').as(Uints);
    const row = scramble(scalar(SCALARS.rowSeed).xor(task.positions[0].counters(place, lanes)));
    const key = scramble(scalar(SCALARS.keySeed).xor(indicesIn(this.#loops.keys, place, lanes)));
    const draws = scramble(row.add(key)).shiftRight(8);
    return weights.mul(task.floatScalar(SCALARS.gain)).unless(draws.isLess(scalar(SCALARS.leastKept)), 0);
  }

  /** Whether the queries see the keys, if any rule is in force, and what a float mask adds to their scores. */
  #hidingAt(place: Place, lanes: Lanes): { isSeen?: Mask; bias?: Floats } {
    const conditions = this.#positionRules(place, lanes);
    const mask = this.options.hasMask ? this.task.inputs[3] : undefined;
    const bias = mask && mask.dtype !== 'bool' ? mask.floats(place, lanes) : undefined;
    if (mask) conditions.push(bias ? bias.equals(-Infinity).not() : isTrue(mask.load(place, lanes)));
    return conditions.length > 0 ? { isSeen: conditions.reduce((all, condition) => all.and(condition)), bias } : {};
  }

  #positionRules(place: Place, lanes: Lanes): Mask[] {
    const { causal, hasWindow, hasKeyLengths } = this.options;
    const { queries, keys } = this.#loops;
    const key = indicesIn(keys, place, lanes);
    // Where the lanes are queries, the loop over keys ends at their count.
    const rules = hasKeyLengths && lanes.loop === keys ? [key.isLess(splat(this.#keyCount))] : [];
    if (causal === 'none') return rules;
    const ownKey = indicesIn(queries, place, lanes).add(splat(this.#lead));
    rules.push(key.isAtMost(ownKey));
    if (hasWindow) rules.push(ownKey.sub(splat(this.task.size('window'))).isLess(key));
    return rules;
  }
}

function scramble(words: Uints): Uints {
  return SCRAMBLE.reduce((x, [shift, factor]) => x.xor(x.shiftRight(shift)).mul(factor), words);
}
