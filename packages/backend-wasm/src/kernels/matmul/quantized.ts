import type { Bound } from '@tensorloom/core/backend';
import { byName, type QuantizedMatmulKernel, quantizedProduct, range } from '@tensorloom/core/backend';
import type { Int } from '../../assembler/int.js';
import { Floats, type Ints, Uints } from '../../assembler/numbers.js';
import { type Lanes, lanesUpTo, type Place } from '../../task/lanes.js';
import type { Task } from '../../task/task.js';
import type { Source } from './panels.js';
import { loopsOf, type Product, type QuantizedFormat } from './product.js';

// How products read a quantised weight.

/** The product, with the highs of its ranges as one more input. */
export function withCodes(kernel: Bound<QuantizedMatmulKernel>): Product {
  const { nest, words, slots, highOffset } = quantizedProduct(kernel);
  const { ranges } = byName(nest.inputs);
  const inputs = [...nest.inputs, { ...ranges, name: 'highs', offset: ranges.offset + highOffset }];
  const structure = { left: 0, right: 1, epilogue: kernel.epilogue, quantized: { words, slots } };
  return { nest: { ...nest, inputs }, structure };
}

export function codeBits({ slots }: QuantizedFormat): number {
  return 32 / slots;
}

export function topCode(format: QuantizedFormat): number {
  return 2 ** codeBits(format) - 1;
}

/** A weight is low + code · step. Along k, `place` counts groups. */
function rangeAt(task: Task, format: QuantizedFormat, place: Place, lanes: Lanes) {
  const [low, high] = ['ranges', 'highs'].map((name) => task.operands[name].floats(place, lanes));
  return { low, step: high.sub(low).div(topCode(format)) };
}

/** Along k, `place` counts words. */
function wordsAt(task: Task, place: Place, lanes: Lanes): Uints {
  return task.operands.codes.loadBits(place, lanes).as(Uints);
}

/** Converts them as signed integers, which x86 does in one instruction. */
export function codesToFloats(codes: Ints): Floats {
  return codes.apply('f32x4.convert_i32x4_s').as(Floats);
}

/** The weights, a word from each of four rows at a time. */
export function unpackedSource(task: Task, matrix: Place, format: QuantizedFormat): Source {
  const { n, k } = loopsOf(task);
  const bits = codeBits(format);
  return {
    runsAlongDepth: true,
    steps: format.slots,
    read(line, lineEnd, depth) {
      const lanes = lanesUpTo(n, line, lineEnd);
      const at = (index: Int) => matrix.with(n, line).with(k, index);
      const { low, step } = rangeAt(task, format, at(depth.div(format.words * format.slots)), lanes);
      const packed = wordsAt(task, at(depth.div(format.slots)), lanes);
      return range(format.slots).map((slot) =>
        codesToFloats(packed.shiftRight(slot * bits).and(topCode(format))).mulAdd(step, low),
      );
    },
  };
}
