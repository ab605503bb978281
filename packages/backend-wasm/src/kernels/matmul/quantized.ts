import { type QuantizedMatmulKernel, range, withLoops } from '@tensorloom/core/backend';
import { loop, when } from '../../assembler/control.js';
import type { Int } from '../../assembler/int.js';
import { Floats, floats, Uints } from '../../assembler/numbers.js';
import type { Bound } from '../../plan/nest.js';
import type { Plan } from '../../plan/plan.js';
import { FLOAT_BYTES } from '../../task/frame.js';
import { type Lanes, lanesUpTo, type Place, walkWarily } from '../../task/lanes.js';
import type { Task } from '../../task/task.js';
import { pairwise } from '../fold.js';
import type { Source } from './panels.js';
import { finish, loopsOf, type Product, type ProductStructure } from './product.js';
import { boxOfDots, withDenseVector } from './vector.js';

// A vector holds one word from each of four rows of the weight. So any group size works, and no lanes need summing.

/** Along k, the codes step by words, and the lows and highs by groups. */
export function quantizedProduct(kernel: Bound<QuantizedMatmulKernel>): Product {
  const [m, n, groups, words, slots] = kernel.shape;
  const nest = withLoops(kernel, [m, n, groups * words * slots], ({ strides }) => ({ strides: strides.slice(0, 3) }));
  const [x, codes, ranges] = kernel.inputs;
  const along = (operand: typeof x, inner: number) => ({
    ...operand,
    strides: operand.strides.slice(0, 2).concat(inner),
  });
  const lows = along(ranges, ranges.strides[2]);
  const highs = { ...lows, offset: ranges.offset + ranges.strides[5] };
  const inputs = [along(x, x.strides[4]), along(codes, codes.strides[3]), lows, ...nest.inputs.slice(3), highs];
  return {
    nest: { ...nest, inputs },
    structure: { left: 0, right: 1, epilogue: kernel.epilogue, quantized: { slots, highs: inputs.length - 1 } },
    sizes: { groupSize: words * slots },
  };
}

type Format = NonNullable<ProductStructure['quantized']>;

/** Four rows of a quantised weight, from a place on. */
function rowsAt(task: Task, { slots, highs }: Format, place: Place, lanes: Lanes) {
  const { k } = loopsOf(task);
  const bits = 32 / slots;
  return {
    /** A weight is low + code · step. */
    rangeOf(group: Int) {
      const [low, high] = [2, highs].map((input) => task.inputs[input].floats(place.with(k, group), lanes));
      return { low, step: high.sub(low).div(2 ** bits - 1) };
    },
    codesOf(word: Int): Floats[] {
      const packed = task.inputs[1].loadBits(place.with(k, word), lanes);
      return range(slots).map((slot) => {
        const shifted = slot === 0 ? packed : packed.as(Uints).shiftRight(slot * bits);
        // As signed integers, which x86 converts in one instruction.
        return (slot === slots - 1 ? shifted : shifted.and(2 ** bits - 1)).apply('f32x4.convert_i32x4_s').as(Floats);
      });
    },
  };
}

export function unpackedSource(task: Task, place: Place, format: Format): Source {
  const { n } = loopsOf(task);
  return {
    runsAlongDepth: true,
    steps: format.slots,
    read(line, lineEnd, depth) {
      const rows = rowsAt(task, format, place.with(n, line), lanesUpTo(n, line, lineEnd));
      const { low, step } = rows.rangeOf(depth.div(task.size('groupSize')));
      return rows.codesOf(depth.div(format.slots)).map((code) => code.mulAdd(step, low));
    },
  };
}

const CYCLES = 0.4;

/** Σ x · weight is, for each group, low · Σ x + step · Σ x · code. */
export function planQuantizedDots(plan: Plan, given: Product): void {
  const product = withDenseVector(plan, given);
  const groups = product.nest.shape[2] / (product.sizes?.groupSize ?? 1);
  const box = boxOfDots(product, CYCLES / 4);
  plan.add({ ...product, name: 'quantized dots', write, cycles: CYCLES, box, workspace: groups * FLOAT_BYTES });
}

function write(task: Task, structure: ProductStructure): void {
  const { n, k } = loopsOf(task);
  const format = structure.quantized as Format;
  const groupSize = task.size('groupSize');
  const [groups, words] = [task.length(k).div(groupSize), groupSize.div(format.slots)];
  const groupSumAt = (group: Int) => task.workspace.add(group.mul(FLOAT_BYTES));
  const overWords = (group: Int, body: (word: Int) => void) => loop(group.mul(words), group.add(1).mul(words), 1, body);
  const sumOf = (terms: readonly Floats[]) => pairwise(terms, (a, b) => a.add(b));

  task.overOuter(2, (row) => {
    const vector = task.inputs[structure.left].address(row);
    const factorsOf = (word: Int) =>
      range(format.slots).map((slot) =>
        Floats.loadSplat(vector.add(word.mul(format.slots * FLOAT_BYTES)), slot * FLOAT_BYTES),
      );
    loop(0, groups, 1, (group) => {
      const sum = floats(0).variable();
      overWords(group, (word) => sum.set(sum.add(sumOf(factorsOf(word)))));
      sum.storePart(32, 0, groupSumAt(group));
    });

    walkWarily(task.span(n), row, (place, lanes) => {
      const rows = rowsAt(task, format, place, lanes);
      const total = floats(0).variable();
      const addProducts = (sum: Floats, word: Int, weightOf = (code: Floats) => code) => {
        const factors = factorsOf(word);
        sum.set(sum.add(sumOf(rows.codesOf(word).map((code, slot) => weightOf(code).mul(factors[slot])))));
      };
      loop(0, groups, 1, (group) => {
        const byCodes = floats(0).variable();
        overWords(group, (word) => addProducts(byCodes, word));
        const { low, step } = rows.rangeOf(group);
        total.set(total.add(low.mulAdd(Floats.loadSplat(groupSumAt(group)), step.mul(byCodes))));
      });
      // An infinite x makes NaN of the two sums, so then each weight is worked out by itself.
      when(total.isFinite().not().any(), () => {
        total.set(floats(0));
        loop(0, groups, 1, (group) => {
          const { low, step } = rows.rangeOf(group);
          overWords(group, (word) => addProducts(total, word, (code) => code.mulAdd(step, low)));
        });
      });
      finish(task, structure, place, lanes, total);
    });
  });
}
