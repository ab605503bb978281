import { describe } from '../data/arguments.js';
import { type FloatDType, isFloat, scalarTypeOf } from '../data/dtype.js';
import { ArgumentError, DTypeError, ShapeError } from '../data/errors.js';
import { formatShape, type Shape, sameShape } from '../data/shape.js';
import { indexAlong, load, type Term } from '../kernel/formula/term.js';
import { scope } from '../tensor/scope.js';
import { commonDevice } from '../tensor/storage.js';
import { checkTensor, isTensor, type Tensor } from '../tensor/tensor.js';
import { evaluate, evaluateReduction } from './evaluate.js';
import { narrow, reshape } from './view.js';

// The formats of packed weights. `dequantize` is the formula that defines them, and what a backend without a kernel for one runs.

/**
 * A matrix `[out, in]` as codes. Each row is cut into groups, and a code stands for
 * low + code · (high − low) / (2^bits − 1), with the low and the high of its group.
 */
export interface PackedWeight {
  readonly bits: 4 | 8;
  readonly groupSize: number;
  /** uint32 `[out, in · bits / 32]`. The first code of a word is in its lowest bits. */
  readonly codes: Tensor;
  /** `[out, in / groupSize, 2]`: each low and its high, in the dtype of the weight. */
  readonly ranges: Tensor;
}

/**
 * A matrix `[out, in]` as codes with scales, as GGUF files hold it. With one number to a group, a code stands for
 * scale · (code − 2^(bits − 1)), and with two for scale · code + offset.
 */
export interface ScaledWeight {
  readonly bits: 4 | 5 | 6 | 8;
  readonly groupSize: number;
  /** Of the weight that it stands for. */
  readonly dtype: FloatDType;
  /** As a {@link PackedWeight}'s. Of a code of 5 or 6 bits, they have the lowest four. */
  readonly codes: Tensor;
  /** uint32 `[out, in · (bits − 4) / 32]`: the other bits of such codes, as `packCodes` lays them out. */
  readonly highCodes?: Tensor;
  /** float16 `[out, blocks, 1 or 2]`: a scale, or a scale and an offset. Without `multipliers`, each group is a block. */
  readonly scales: Tensor;
  /** uint8 `[out, in / groupSize, 1 or 2]`: what each group multiplies its block's numbers by. A single one counts less 128. */
  readonly multipliers?: Tensor;
  readonly ranges?: undefined;
}

/** A weight in either format. */
export type Packed = PackedWeight | ScaledWeight;

/** The lengths of the axes `[out, blocks, words, slots]`, in which a code has a place of its own. */
export type Places = [rows: number, blocks: number, words: number, slots: number];

const PARTS = ['codes', 'ranges', 'scales', 'highCodes', 'multipliers'] as const;

/** The tensors of a packed weight, by name. The first axis of each runs over its rows. */
export function partsOfPacked(packed: Packed): Record<string, Tensor> {
  const parts: Partial<Record<(typeof PARTS)[number], Tensor>> = packed;
  return Object.fromEntries(PARTS.flatMap((name) => (parts[name] ? [[name, parts[name]]] : [])));
}

/** The same format with other tensors, such as some of the rows. */
export function mapPacked<Some extends Packed>(packed: Some, change: (part: Tensor, name: string) => Tensor): Some {
  const { bits, groupSize } = packed;
  const parts = Object.entries(partsOfPacked(packed)).map(([name, part]) => [name, change(part, name)]);
  return { bits, groupSize, ...(!packed.ranges && { dtype: packed.dtype }), ...Object.fromEntries(parts) };
}

/** The dtype of the weight that it stands for. */
export function dtypeOfPacked(packed: Packed): FloatDType {
  return packed.ranges ? (packed.ranges.dtype as FloatDType) : packed.dtype;
}

/** Packs integers `[out, in]`, of which the lowest `bits` count, into the `codes` and `highCodes` of a {@link ScaledWeight}. */
export function packCodes(integers: Tensor, bits: ScaledWeight['bits']): Pick<ScaledWeight, 'codes' | 'highCodes'> {
  const op = 'packCodes';
  const [rows, length] = checkTensor(op, integers).shape;
  const lowBits = lowBitsOf(bits);
  const pack = (width: number, from: number, inWord: Shape, place: Term) => {
    const words = (length * width) / 32;
    const code = load(reshape(integers, [rows, words, ...inWord]).value).cast('uint32');
    const field = code.apply('shiftRight', from).and(topCode(width));
    return evaluateReduction(op, 'sum', field.apply('shiftLeft', place), {
      axes: inWord.map((_, axis) => 2 + axis),
      dtype: 'uint32',
      resultShape: [rows, words],
    });
  };
  return scope(() => {
    const codes = pack(lowBits, 0, [32 / lowBits], shiftOf(lowBits));
    const highBits = bits - lowBits;
    return highBits === 0
      ? { codes }
      : { codes, highCodes: pack(highBits, 4, [4 / highBits, 8], highShiftOf(highBits)) };
  });
}

/** The weight `[out, in]` that the codes stand for. */
export function dequantize(packed: Packed): Tensor {
  const [rows, blocks, words, slots] = checkPacked('dequantize', packed);
  const { bits, groupSize, ranges } = packed;
  const { highCodes, multipliers } = partsOfPacked(packed);
  const [lowBits, groups] = [lowBitsOf(bits), (words * slots) / groupSize];
  // The words that share a word of high bits have an axis of their own.
  const sharing = highCodes ? 4 / (bits - lowBits) : 1;
  const runs = words / groups / sharing;
  const over = (part: Tensor, ...lengths: number[]) => load(reshape(part, [rows, blocks, ...lengths]).value);
  const pairOf = (part: Tensor, count: number) =>
    [0, 1].slice(0, part.shape[2]).map((end) => over(narrow(part, 2, end, 1), count, 1, 1, 1));

  return scope(() => {
    const dtype = dtypeOfPacked(packed);
    const type = scalarTypeOf(dtype);
    let code = over(packed.codes, groups, runs, sharing, 1).apply('shiftRight', shiftOf(lowBits)).and(topCode(lowBits));
    if (highCodes) {
      const high = over(highCodes, groups, runs, 1, 1).apply('shiftRight', highShiftOf(bits - lowBits));
      code = code.add(high.and(topCode(bits - lowBits)).mul(16));
    }
    let [first, second] = pairOf(ranges ?? packed.scales, 1).map((end) => end.cast(type));
    if (multipliers) {
      const [byFirst, bySecond] = pairOf(multipliers, groups).map((each) => each.cast(type));
      [first, second] = [first.mul(bySecond ? byFirst : byFirst.sub(128)), bySecond && second.mul(bySecond)];
    }
    const value = code.cast(type);
    const weight = ranges
      ? first.add(value.mul(stepOf(first, second, bits)))
      : (second?.add(value.mul(first)) ?? value.sub(2 ** (bits - 1)).mul(first));
    return reshape(evaluate('dequantize', weight, dtype), [rows, blocks * words * slots]);
  });
}

/** Checks that the parts of a packed weight belong together. */
export function checkPacked(op: string, packed: Packed): Places {
  const parts = partsOfPacked(Object(packed));
  const { codes, ranges, scales, multipliers } = parts;
  const ends = ranges ?? scales;
  if (!codes || !ends || !Object.values(parts).every(isTensor)) {
    throw new ArgumentError(`${op}: expected a packed weight, as quantize gives, not ${describe(packed)}`);
  }
  const { bits, groupSize } = packed;
  checkFormat(op, bits, groupSize, ranges ? [4, 8] : [4, 5, 6, 8]);
  commonDevice(
    op,
    Object.values(parts).map(({ value }) => value),
  );
  if (ranges && (codes.dtype !== 'uint32' || !isFloat(ranges.dtype))) {
    throw new DTypeError(`${op}: codes must be uint32 and ranges floats, not ${codes.dtype} and ${ranges.dtype}`);
  }
  const dtypes: Record<string, string> = { scales: 'float16', multipliers: 'uint8', ranges: ends.dtype };
  if (
    !isFloat(dtypeOfPacked(packed)) ||
    Object.entries(parts).some(([name, { dtype }]) => dtype !== (dtypes[name] ?? 'uint32'))
  ) {
    throw new DTypeError(`${op}: codes must be uint32, scales float16, multipliers uint8, and dtype a float`);
  }

  const [rows, blocks] = ends.shape;
  const groups = multipliers && !ranges ? multipliers.shape[1] : blocks;
  const [length, count, lowBits] = [groups * groupSize, ranges || ends.shape[2] !== 1 ? 2 : 1, lowBitsOf(bits)];
  const shapes: Record<string, Shape> = {
    codes: [rows, (length * lowBits) / 32],
    [ranges ? 'ranges' : 'scales']: [rows, blocks, count],
    ...(bits > lowBits && { highCodes: [rows, (length * (bits - lowBits)) / 32] }),
    ...(multipliers && !ranges ? { multipliers: [rows, groups, count] } : {}),
  };
  const groupsInBlock = blocks === 0 ? 1 : groups / blocks;
  const fits = (name: string) => parts[name] && shapes[name] && sameShape(parts[name].shape, shapes[name]);
  const isWhole = Number.isInteger(groupsInBlock) && groupsInBlock > 0 && (groupSize * (bits - lowBits)) % 32 === 0;
  if (!isWhole || !Object.keys({ ...parts, ...shapes }).every(fits)) {
    const found = Object.entries(parts).map(([name, { shape }]) => `${name} ${formatShape(shape)}`);
    throw new ShapeError(`${op}: ${found.join(' and ')} do not fit ${bits} bits in groups of ${groupSize}`);
  }
  return placesOf(rows, blocks, lowBits, groupsInBlock * groupSize);
}

export function checkFormat(op: string, bits: number, groupSize: number, widths = [4, 8]): void {
  if (!widths.includes(bits))
    throw new ArgumentError(`${op}: bits must be ${widths.join(' or ')}, not ${describe(bits)}`);
  if (!(Number.isInteger(groupSize) && groupSize > 0 && groupSize % 8 === 0)) {
    throw new ArgumentError(`${op}: groupSize must be a positive multiple of 8, not ${describe(groupSize)}`);
  }
}

export function placesOf(rows: number, blocks: number, bits: number, blockSize: number): Places {
  return [rows, blocks, (blockSize * bits) / 32, 32 / bits];
}

export function topCode(bits: number): number {
  return 2 ** bits - 1;
}

export function stepOf(low: Term, high: Term, bits: number): Term {
  return high.sub(low).mul(1 / topCode(bits));
}

/** Where in its word the code of the current slot lies. */
export function shiftOf(bits: number): Term {
  return indexAlong(32 / bits)
    .mul(bits)
    .cast('uint32');
}

function lowBitsOf(bits: number): number {
  return bits === 8 ? 8 : 4;
}

/** The high bits of a code lie in the same nibble as its low ones. The words that share that nibble take turns in it. */
function highShiftOf(highBits: number): Term {
  return shiftOf(4).add(
    indexAlong(4 / highBits, 1)
      .mul(highBits)
      .cast('uint32'),
  );
}
