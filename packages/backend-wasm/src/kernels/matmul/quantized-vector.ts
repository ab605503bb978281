import { byName, type Packing, range, type Shape } from '@tensorloom/core/backend';
import { loop, when } from '../../assembler/control.js';
import { Int, int } from '../../assembler/int.js';
import { Floats, floats, Ints } from '../../assembler/numbers.js';
import { LANES, transpose, VECTOR_BYTES } from '../../assembler/vector.js';
import { type Plan, roundUp, TASK_CYCLES } from '../../plan/plan.js';
import { FLOAT_BYTES, floatAt } from '../../task/elements.js';
import { type Place, padded, walkWarily } from '../../task/lanes.js';
import type { Task } from '../../task/task.js';
import { sumOf } from '../fold.js';
import { finish, loopsOf, type Product, type ProductStructure, picked } from './product.js';
import { codesToFloats, PackedRows, slotsOf, unpackedSource } from './quantized.js';
import { FIRST_RECORD, FLOAT_FIELDS, groupsInRun, planRounding, RECORD, vectorsInRun } from './rounding.js';
import { inFourStreams } from './streams.js';

// A few rows of x times a quantised weight, in 16-bit integers. `rounding.ts` prepares x, and has the formula.

const CYCLES = 0.3;
/** With more rows the tiles, which unpack the weight once and round nothing, are nearly as fast. */
const MOST_ROWS = 4;
const LEAST_COLUMNS = 16;
/** The integer sums of so many records wait in the first-level cache for their ranges. */
const RECORDS_AT_ONCE = 64;
const SUMS_BYTES = LANES * VECTOR_BYTES;

/** Whole vectors of codes are loaded at once. */
export function suitsQuantizedDots({ nest }: Product): boolean {
  return nest.shape[0] <= MOST_ROWS && byName(nest.inputs).codes.strides[2] === 1;
}

export function planQuantizedDots(plan: Plan, product: Product): void {
  const { structure } = product;
  const records = { ...planRounding(plan, product, structure.packing as Packing), name: 'records' };
  const nest = { ...product.nest, inputs: [...product.nest.inputs, records] };
  const box = boxOfColumns(nest.shape, plan.threads);
  const dotsAt = RECORDS_AT_ONCE * SUMS_BYTES;
  const workspace = dotsAt + roundUp(box[box.length - 2], LANES) * FLOAT_BYTES;
  plan.add({ name: 'quantized dots', write, structure, nest, cycles: CYCLES, box, sizes: { dotsAt }, workspace });
}

/** A task takes every row along m, so that its part of a weight that they share comes from memory once. */
function boxOfColumns(shape: Shape, threads: number): number[] {
  const [m, n, k] = shape.slice(-3);
  const wanted = Math.ceil((m * n * k * CYCLES) / TASK_CYCLES);
  // A small model's products have few tasks, so one left over would keep the other threads waiting for much of the time.
  const tasks = wanted > threads ? wanted - (wanted % threads) : wanted;
  return [...shape.slice(0, -3).fill(1), m, Math.min(n, roundUp(n / tasks, LEAST_COLUMNS)), k];
}

function write(task: Task, structure: ProductStructure): void {
  const format = structure.packing as Packing;
  const { n } = loopsOf(task);
  const rows = task.span(n);
  const dots = task.area('dotsAt');
  task.overOuter(2, (outer) => {
    const matrix = picked(task, structure, outer);
    inFourStreams(matrix, rows, dots, (places) => fourDots(task, format, places));
    walkWarily(rows, matrix, (place, lanes) => {
      const sum = padded(Floats.load(floatAt(dots, int(place[n]).sub(rows.from))), lanes, 0).variable();
      when(sum.isFinite().not().any(), () => sum.set(dotsInFloats(task, format, place)));
      finish(task, structure, place, lanes, sum);
    });
  });
}

/** The integers and the floats have a loop each, since one loop for both makes V8 run out of registers. */
function fourDots(task: Task, format: Packing, rows: readonly Place[]): Floats {
  const weight = new PackedRows(task, format, rows);
  const start = task.operands.records.address(rows[0]);
  const length = Int.load(start);
  const total = floats(0).variable();
  const numbersOf = format.groupSize < format.blockSize ? keptNumbers(weight) : (block: Int) => weight.numbersOf(block);

  // This counts from zero, since a long step from an address near the end of memory would wrap.
  loop(0, length, RECORDS_AT_ONCE * RECORD.bytes, (done) => {
    const from = start.add(FIRST_RECORD).add(done);
    const to = from.add(length.sub(done).atMost(RECORDS_AT_ONCE * RECORD.bytes));
    const eachRecord = (body: (record: Int, sums: Int) => void) => {
      const sums = task.workspace.variable();
      loop(from, to, RECORD.bytes, (record) => {
        body(record, sums);
        sums.set(sums.add(SUMS_BYTES));
      });
    };
    eachRecord((record, sums) => {
      const count = (vectorsInRun(format) * slotsOf(format)) / 2;
      const integers = range(count).map((index) => Ints.load(record, RECORD.integers + index * VECTOR_BYTES));
      const word = Int.load(record, RECORD.word);
      for (const index of range(LANES)) {
        weight
          .codesAlong(index, word, vectorsInRun(format))
          .map((eight, slot) => eight.apply('i32x4.dot_i16x8_s', integers[slot]))
          .reduce((sum, products) => sum.add(products))
          .store(sums, index * VECTOR_BYTES);
      }
    });
    eachRecord((record, sums) => {
      const vectors = range(LANES).map((index) => Ints.load(sums, index * VECTOR_BYTES));
      const dots = groupsInRun(format) === 1 ? [sumEach(vectors)] : sumHalves(vectors);
      const group = Int.load(record, RECORD.group);
      const levels = weight.levelsOf(group, dots.length, numbersOf(weight.blockOf(group)));
      const terms = levels.map(({ low, span }, nth) => {
        const [scale, offset, sum] = FLOAT_FIELDS.map((field) =>
          Floats.loadSplat(record, RECORD[field] + nth * FLOAT_BYTES),
        );
        return codesToFloats(dots[nth]).mulAdd(scale, offset).mulAdd(span, low.mul(sum));
      });
      total.set(total.add(sumOf(terms)));
    });
  });
  return total;
}

/** Gives the numbers of a block, and keeps them for its other groups. */
function keptNumbers(weight: PackedRows): (block: Int) => Floats[] {
  const current = int(0).variable();
  const kept = weight.numbersOf(current).map((number) => number.variable());
  return (block) => {
    when(block.sub(current), () => {
      for (const [index, number] of weight.numbersOf(block).entries()) kept[index].set(number);
      current.set(block);
    });
    return kept;
  };
}

/** The sums of four vectors, as the lanes of one. */
function sumEach([a, b, c, d]: readonly Ints[]): Ints {
  const halve = (one: Ints, other: Ints) => one.shuffle(other, [0, 4, 1, 5]).add(one.shuffle(other, [2, 6, 3, 7]));
  const [upper, lower] = [halve(a, b), halve(c, d)];
  return upper.shuffle(lower, [0, 2]).add(upper.shuffle(lower, [1, 3]));
}

/** As `sumEach`, for the lower halves and for the upper ones. */
function sumHalves(vectors: readonly Ints[]): Ints[] {
  const [a, b, c, d] = transpose(vectors);
  return [a.add(b), c.add(d)];
}

/** Works each weight out by itself, for an x that is too large or too small for the records, or is not finite. */
function dotsInFloats(task: Task, format: Packing, place: Place): Floats {
  const { n, k } = loopsOf(task);
  const source = unpackedSource(task, place, format);
  const sum = floats(0).variable();
  loop(0, task.length(k), slotsOf(format), (depth) => {
    const weights = source.read(int(place[n]), task.span(n).to, depth, task.length(k));
    const terms = weights.map((weight, slot) => weight.mul(task.operands.x.floats(place.with(k, depth.add(slot)))));
    sum.set(sum.add(sumOf(terms)));
  });
  return sum;
}
