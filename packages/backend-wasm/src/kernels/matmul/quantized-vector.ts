import { byName, range, type Shape } from '@tensorloom/core/backend';
import { loop, when } from '../../assembler/control.js';
import { Int, int } from '../../assembler/int.js';
import { Floats, floats, Ints } from '../../assembler/numbers.js';
import { LANES, transpose, VECTOR_BYTES } from '../../assembler/vector.js';
import { toFloats } from '../../math/scalar-ops.js';
import { type Plan, roundUp, TASK_CYCLES } from '../../plan/plan.js';
import { decode, FLOAT_BYTES, floatAt, loadRun } from '../../task/elements.js';
import { type Place, padded, walkWarily } from '../../task/lanes.js';
import type { Task } from '../../task/task.js';
import { sumOf } from '../fold.js';
import { finish, loopsOf, type Product, type ProductStructure, type QuantizedFormat } from './product.js';
import { codeBits, codesToFloats, topCode, unpackedSource } from './quantized.js';
import { FIRST_RECORD, planRounding, RECORD, vectorsInRun } from './rounding.js';
import { inFourStreams } from './streams.js';

// A few rows of x times a quantised weight, in 16-bit integers. `rounding.ts` prepares x, and has the formula.

const CYCLES = 0.3;
/** With more rows the tiles, which unpack the weight once and round nothing, are nearly as fast. */
const MOST_ROWS = 4;
const LEAST_COLUMNS = 16;
/** The integer sums of so many records wait in the first-level cache for their ranges. */
const RECORDS_AT_ONCE = 64;
const SUMS_BYTES = LANES * VECTOR_BYTES;

/** Whole vectors of codes are loaded at once, and so is a low with its high. */
export function suitsQuantizedDots({ nest }: Product): boolean {
  const { codes, ranges, highs } = byName(nest.inputs);
  return nest.shape[0] <= MOST_ROWS && codes.strides[2] === 1 && highs.offset === ranges.offset + 1;
}

export function planQuantizedDots(plan: Plan, product: Product): void {
  const { structure } = product;
  const records = { ...planRounding(plan, product, structure.quantized as QuantizedFormat), name: 'records' };
  const nest = { ...product.nest, inputs: [...product.nest.inputs, records] };
  const box = boxOfColumns(nest.shape, plan.threads);
  const dotsAt = RECORDS_AT_ONCE * SUMS_BYTES;
  const workspace = dotsAt + roundUp(box[1], LANES) * FLOAT_BYTES;
  plan.add({ name: 'quantized dots', write, structure, nest, cycles: CYCLES, box, sizes: { dotsAt }, workspace });
}

/** A task takes every row of x, so that its part of the weight comes from memory once. */
function boxOfColumns([m, n, k]: Shape, threads: number): number[] {
  const wanted = Math.ceil((m * n * k * CYCLES) / TASK_CYCLES);
  // A small model's products have few tasks, so one left over would keep the other threads waiting for much of the time.
  const tasks = wanted > threads ? wanted - (wanted % threads) : wanted;
  return [m, Math.min(n, roundUp(n / tasks, LEAST_COLUMNS)), k];
}

function write(task: Task, structure: ProductStructure): void {
  const format = structure.quantized as QuantizedFormat;
  const { n } = loopsOf(task);
  const rows = task.span(n);
  const dots = task.area('dotsAt');
  task.overOuter(2, (outer) => {
    inFourStreams(outer, rows, dots, (places) => fourDots(task, format, places));
    walkWarily(rows, outer, (place, lanes) => {
      const sum = padded(Floats.load(floatAt(dots, int(place[n]).sub(rows.from))), lanes, 0).variable();
      when(sum.isFinite().not().any(), () => sum.set(dotsInFloats(task, format, place)));
      finish(task, structure, place, lanes, sum);
    });
  });
}

/** The integers and the floats have a loop each, since one loop for both makes V8 run out of registers. */
function fourDots(task: Task, format: QuantizedFormat, rows: readonly Place[]): Floats {
  const { k } = loopsOf(task);
  const { records, codes, ranges } = task.operands;
  const start = records.address(rows[0]);
  const length = Int.load(start);
  const total = floats(0).variable();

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
      const count = (vectorsInRun(format) * format.slots) / 2;
      const integers = range(count).map((index) => Ints.load(record, RECORD.integers + index * VECTOR_BYTES));
      const word = Int.load(record, RECORD.word);
      for (const [index, row] of rows.entries()) {
        codesAt(codes.address(row.with(k, word)), format)
          .map((eight, slot) => eight.apply('i32x4.dot_i16x8_s', integers[slot]))
          .reduce((sum, products) => sum.add(products))
          .store(sums, index * VECTOR_BYTES);
      }
    });
    eachRecord((record, sums) => {
      const dots = codesToFloats(sumEach(range(LANES).map((index) => Ints.load(sums, index * VECTOR_BYTES))));
      const group = Int.load(record, RECORD.group);
      const pairs = rows.map((row) => loadRun(ranges.dtype, ranges.address(row.with(k, group)), 0));
      const [low, high] = transpose(pairs)
        .slice(0, 2)
        .map((bits) => toFloats(decode(bits, ranges.dtype)));
      const [scale, offset, sum] = [RECORD.scale, RECORD.offset, RECORD.sum].map((at) => Floats.loadSplat(record, at));
      total.set(total.add(dots.mulAdd(scale, offset).mulAdd(high.sub(low), low.mul(sum))));
    });
  });
  return total;
}

/** The codes of a run in 16-bit lanes, a vector for each slot of such a lane. */
function codesAt(address: Int, format: QuantizedFormat): Ints[] {
  const slots = format.slots / 2;
  return range(vectorsInRun(format)).flatMap((vector) => {
    const packed = Ints.load(address, vector * VECTOR_BYTES);
    return range(slots).map((slot) => {
      const shifted = slot === 0 ? packed : packed.shiftBy('i16x8.shr_u', slot * codeBits(format));
      return slot === slots - 1 ? shifted : shifted.and(topCode(format) * 0x10001);
    });
  });
}

/** The sums of four vectors, as the lanes of one. */
function sumEach([a, b, c, d]: readonly Ints[]): Ints {
  const halve = (one: Ints, other: Ints) => one.shuffle(other, [0, 4, 1, 5]).add(one.shuffle(other, [2, 6, 3, 7]));
  const [upper, lower] = [halve(a, b), halve(c, d)];
  return upper.shuffle(lower, [0, 2]).add(upper.shuffle(lower, [1, 3]));
}

/** Works each weight out by itself, for an x that is too large or too small for the records, or is not finite. */
function dotsInFloats(task: Task, format: QuantizedFormat, place: Place): Floats {
  const { n, k } = loopsOf(task);
  const source = unpackedSource(task, place, format);
  const sum = floats(0).variable();
  loop(0, task.length(k), format.slots, (depth) => {
    const weights = source.read(int(place[n]), task.span(n).to, depth, task.length(k));
    const terms = weights.map((weight, slot) => weight.mul(task.operands.x.floats(place.with(k, depth.add(slot)))));
    sum.set(sum.add(sumOf(terms)));
  });
  return sum;
}
