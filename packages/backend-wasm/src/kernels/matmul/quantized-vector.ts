import { range } from '@tensorloom/core/backend';
import { loop, when } from '../../assembler/control.js';
import { type Int, type IntLike, int } from '../../assembler/int.js';
import { Floats, floats, type Uints } from '../../assembler/numbers.js';
import { acrossLanes, LANES, VECTOR_BYTES } from '../../assembler/vector.js';
import { type Plan, roundUp } from '../../plan/plan.js';
import { FLOAT_BYTES, floatAt, loadEach } from '../../task/elements.js';
import { lanesUpTo, type Place, padded, walkWarily } from '../../task/lanes.js';
import type { Task } from '../../task/task.js';
import { sumOf } from '../fold.js';
import { finish, loopsOf, type Product, type ProductStructure, type QuantizedFormat } from './product.js';
import { codeBits, codesToFloats, rangeAt, unpackedSource, wordsAt } from './quantized.js';
import { boxOfDots, withDenseVector } from './vector.js';

// A vector times a quantised weight. For each group, Σ x · weight is low · Σ x + step · Σ x · code, so no weight is worked out.
// A lane holds one word of a row. Its codes are masked where they lie, and x is laid out and scaled beforehand to match.

const CYCLES = 0.4;
/** A word is taken in two halves, so that the masks are few enough to stay in registers. */
const HALF_BITS = 16;

export function planQuantizedDots(plan: Plan, given: Product): void {
  const product = withDenseVector(plan, given);
  const { words, slots } = product.structure.quantized as QuantizedFormat;
  const k = product.nest.shape[2];
  // Tasks are long, since each lays x out for itself.
  const box = boxOfDots(product, CYCLES / 4);
  const groupBytes = roundUp(k / slots / words, LANES) * FLOAT_BYTES;
  const sumsAt = roundUp(k, LANES * slots) * FLOAT_BYTES;
  const sizes = { factorsAt: 0, sumsAt, stepsAt: sumsAt + groupBytes, dotsAt: sumsAt + 2 * groupBytes };
  const workspace = sizes.dotsAt + roundUp(box[1], LANES) * FLOAT_BYTES;
  plan.add({ ...product, name: 'quantized dots', write, cycles: CYCLES, box, sizes, workspace });
}

class Dots {
  readonly #k: number;
  readonly #wordCount: Int;
  readonly #groupCount: Int;
  /** Where each slot's code lies in its half of a word. */
  readonly #shifts: number[];

  constructor(
    private readonly task: Task,
    private readonly format: QuantizedFormat,
  ) {
    this.#k = loopsOf(task).k;
    this.#wordCount = task.length(this.#k).div(format.slots);
    this.#groupCount = this.#wordCount.div(format.words);
    this.#shifts = range(format.slots).map((slot) => (slot * codeBits(format)) % HALF_BITS);
  }

  /** Leaves the factor of every code, and the sum of x in every group. */
  layOut(vector: Int): void {
    const { words, slots } = this.format;
    loop(0, this.#wordCount, LANES, (word) => {
      const lanes = lanesUpTo(this.#k, word, this.#wordCount);
      const starts = this.#laneWords(word).map((each) => floatAt(vector, each.mul(slots)));
      for (const [slot, shift] of this.#shifts.entries()) {
        const addresses = starts.map((start) => floatAt(start, slot));
        const x = padded(loadEach('float32', addresses).as(Floats), lanes, 0);
        x.mul(2 ** (HALF_BITS - shift)).store(this.#factorsOf(word), slot * VECTOR_BYTES);
      }
    });
    loop(0, this.#groupCount, 1, (group) => {
      const sum = floats(0).variable();
      const [from, to] = [group, group.add(1)].map((each) => floatAt(vector, each.mul(words * slots)));
      loop(from, to, VECTOR_BYTES, (address) => sum.set(sum.add(Floats.load(address))));
      acrossLanes(sum, (a, b) => a.add(b)).storePart(32, 0, this.#at('sumsAt', group));
    });
  }

  /** In every lane. */
  withRow(row: Place): Floats {
    const { task, format } = this;
    const [byLows, byCodes] = range(2).map(() => floats(0).variable());
    walkWarily({ loop: this.#k, from: 0, to: this.#groupCount }, row, (place, lanes) => {
      const { low, step } = rangeAt(task, format, place, lanes);
      step.store(this.#at('stepsAt', place[this.#k]));
      byLows.set(byLows.add(padded(low.mul(Floats.load(this.#at('sumsAt', place[this.#k]))), lanes, 0)));
    });
    walkWarily({ loop: this.#k, from: 0, to: this.#wordCount }, row, (place, lanes) => {
      const word = int(place[this.#k]);
      const packed = wordsAt(task, place, lanes);
      const sums = [packed, packed.shiftRight(HALF_BITS)].map((half, index) => this.#sumOfHalf(half, index, word));
      byCodes.set(byCodes.add(sumOf(sums).mul(this.#stepsOf(word))));
    });
    return acrossLanes(byCodes.mulAdd(2 ** -HALF_BITS, byLows), (a, b) => a.add(b));
  }

  #sumOfHalf(half: Uints, index: number, word: Int): Floats {
    const count = this.format.slots / 2;
    const mask = 2 ** codeBits(this.format) - 1;
    const codes = range(count).map((slot) => codesToFloats(half.and(mask << this.#shifts[slot])));
    const factors = range(count).map((slot) =>
      Floats.load(this.#factorsOf(word), (index * count + slot) * VECTOR_BYTES),
    );
    return range(count - 1).reduce((sum, i) => codes[i + 1].mulAdd(factors[i + 1], sum), codes[0].mul(factors[0]));
  }

  #stepsOf(word: Int): Floats {
    const { words } = this.format;
    const addressOf = (each: Int) => this.#at('stepsAt', each.div(words));
    if (words % LANES === 0) return Floats.loadSplat(addressOf(word));
    return loadEach('float32', this.#laneWords(word).map(addressOf)).as(Floats);
  }

  /** Lanes past the end of the row repeat its last word. */
  #laneWords(first: Int): Int[] {
    return range(LANES).map((lane) => first.add(lane).atMost(this.#wordCount.sub(1)));
  }

  #factorsOf(word: Int): Int {
    return this.#at('factorsAt', word.mul(this.format.slots));
  }

  #at(area: string, index: IntLike): Int {
    return floatAt(this.task.area(area), index);
  }
}

function write(task: Task, structure: ProductStructure): void {
  const { n, k } = loopsOf(task);
  const format = structure.quantized as QuantizedFormat;
  const dots = new Dots(task, format);
  const rows = task.span(n);
  const dotAt = (place: Place) => floatAt(task.area('dotsAt'), int(place[n]).sub(rows.from));

  task.overOuter(2, (outer) => {
    const vector = task.inputs[structure.left].address(outer);
    dots.layOut(vector);
    task.over([n], outer, (row) => dots.withRow(row).storePart(32, 0, dotAt(row)));
    walkWarily(rows, outer, (place, lanes) => {
      const sum = padded(Floats.load(dotAt(place)), lanes, 0).variable();
      // A huge or infinite x spoils the two sums, so then each weight is worked out by itself.
      when(sum.isFinite().not().any(), () => {
        sum.set(floats(0));
        loop(0, task.length(k), format.slots, (depth) => {
          const weights = unpackedSource(task, outer, format).read(int(place[n]), rows.to, depth, task.length(k));
          const terms = weights.map((weight, slot) => weight.mul(Floats.loadSplat(floatAt(vector, depth.add(slot)))));
          sum.set(sum.add(sumOf(terms)));
        });
      });
      finish(task, structure, place, lanes, sum);
    });
  });
}
