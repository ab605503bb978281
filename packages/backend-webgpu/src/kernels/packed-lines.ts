import {
  type BoundOperand,
  isContiguous,
  type Operand,
  type Packing,
  packingOf,
  range,
  type Shape,
} from '@tensorloom/core/backend';
import { type Addresses, codecOf } from '../wgsl/operands.js';
import type { Shader } from '../wgsl/shader.js';

// The rows of a packed weight, for every kernel that multiplies by one. A step takes a run of codes from within one group.

/** A weight's operands, by the names that a `quantizedMatmul` gives them. */
export type Parts<Item = BoundOperand> = Readonly<Record<string, Item>>;

/** The most words of codes that a step can load at once. Nothing, if a part's rows do not lie side by side in memory. */
export function widestLoad(shape: Shape, parts: Parts<Operand>): number | undefined {
  const { codes, ranges, scales, multipliers } = parts;
  const { scheme, groupSize } = packingOf(shape, parts);
  const first = shape.length - 4;
  const isDense = ({ strides, offset }: Operand, loops: number[]) =>
    isContiguous({
      shape: loops.map((loop) => shape[first + loop]),
      strides: loops.map((loop) => strides[first + loop]),
      offset,
    });
  const startsAt = (unit: number, operand?: Operand) =>
    !operand ||
    [operand.offset, ...range(first).map((loop) => (shape[loop] > 1 ? operand.strides[loop] : 0))].every(
      (at) => at % unit === 0,
    );
  const numbers = scheme === 'symmetric' ? 1 : 2;
  const areAligned = [ranges, scales, multipliers].every((operand) => startsAt(numbers, operand));
  if (!areAligned || !isDense(codes, [0, 1]) || (ranges && !isDense(ranges, [0, 3]))) return undefined;
  return [4, 2, 1].find((words) => (groupSize / shape[first + 2]) % words === 0 && startsAt(words, codes));
}

/** How to find a row: the parameters of a WGSL function, its statements, and the address that they lead to in an operand. */
export interface RowFinder {
  readonly parameters: string;
  readonly code: string;
  addressIn(addresses: Addresses): string;
}

export class PackedLines {
  readonly packing: Packing;
  readonly fetchedType: string;
  readonly #name: string;
  readonly #width: number;
  readonly #slots: number;

  /** A step takes `width` codes: four, or whole words. */
  constructor(shader: Shader, name: string, shape: Shape, parts: Parts, width: number, finder: RowFinder) {
    this.packing = packingOf(shape, parts);
    this.fetchedType = `${name}_Step`;
    this.#name = name;
    this.#width = width;
    this.#slots = shape[shape.length - 2];
    this.#declareFetch(shader, shape, parts, finder);
    this.#declareScale(shader, parts);
  }

  /** Where a row starts in each part, from the arguments of the finder. */
  start(...place: string[]): string {
    return `${this.#name}_start(${place})`;
  }

  /** The codes of one step, with the numbers of their group. Nothing touches them, so that the loads can be in flight for a while. */
  fetch(start: string, step: string): string {
    return `${this.#name}_fetch(${start}, ${step})`;
  }

  /** Codes 4i to 4i + 3 of what was fetched, as floats. */
  quad(fetched: string, i: number): string {
    const { bits, highBits } = this.packing;
    if (bits === 8) return `byte_codes(${fetched}.words[${i}])`;
    const word = `${fetched}.words[${i >> 1}]`;
    const shift = this.#width < 8 ? `${fetched}.step % 2u * 16u` : `${16 * (i % 2)}u`;
    if (highBits === 0) return `nibble_codes(${word} >> (${shift}))`;
    const place = `(${fetched}.step * ${this.#width}u / 8u + ${i >> 1}u) * ${highBits}u % 4u`;
    const high = `(${fetched}.high[${((i >> 1) * highBits) >> 2}] >> (${place})) & ${0x11111111 * (2 ** highBits - 1)}u`;
    return `wide_codes(${word}, ${high}, ${shift})`;
  }

  /** The same for 4-bit codes, with NIBBLE_BIASES added, in fewer instructions. */
  biasedQuad(fetched: string, i: number): string {
    return `biased_nibble_codes(${fetched}.words[${i >> 1}], ${i % 2}u)`;
  }

  /** A vec2f: the weight of code 0, and the step from one code to the next. */
  scale(fetched: string): string {
    return `${this.#name}_scale(${fetched})`;
  }

  /** The weights that a quad of codes stands for. */
  weights(fetched: string, i: number): string {
    return `weights_of(${this.quad(fetched, i)}, ${this.scale(fetched)})`;
  }

  /** The bits of the eight weights that were fetched, as float16s. */
  halves(fetched: string): string {
    return `vec4u(${[0, 1].map((i) => `bitcast<vec2u>(vec4h(${this.weights(fetched, i)}))`)})`;
  }

  #declareFetch(shader: Shader, shape: Shape, parts: Parts, finder: RowFinder): void {
    const { codes, ranges, scales, highCodes, multipliers } = parts;
    const { scheme, highBits, blockSize, groupSize } = this.packing;
    const [name, width] = [this.#name, this.#width];
    const words = Math.ceil(width / this.#slots);
    const highWords = Math.ceil((width * highBits) / 32) || 1;
    const numbers = scheme === 'symmetric' ? 1 : 2;
    const ends = ranges ?? scales;
    const endsType = codecOf(ends.dtype).unpackPair ? 'u32' : 'vec2f';
    /** A row's start counts in items of `unit` elements. */
    const bind = (part: string, operand: BoundOperand | undefined, item: string, unit: number) => {
      const addresses = operand && shader.bind(`${name}_${part}`, operand, shape, 'read', item);
      return {
        start: addresses ? `(${finder.addressIn(addresses)}) / ${unit}u` : '0u',
        load: (at: string) => (addresses ? `${addresses.array}[${at}]` : '0u'),
      };
    };
    const bound = [
      bind('codes', codes, words === 1 ? 'u32' : `vec${words}u`, words),
      bind('high', highCodes, 'u32', 1),
      bind('ends', ends, endsType, numbers),
      bind('multipliers', multipliers, 'u32', numbers),
    ];
    const [low, high, endsOf, multipliersOf] = bound.map(({ load }) => load);
    const perItem = (elements: number) =>
      elements >= width ? `step / ${elements / width}u` : `step * ${width / elements}u`;
    shader.declare(/* wgsl */ `struct ${name}_Step {
      words: array<u32, ${words}>, high: array<u32, ${highWords}>, ends: ${endsType}, multipliers: u32, step: u32, block: u32, group: u32,
    }

    fn ${name}_start(${finder.parameters}) -> vec4u {
      ${finder.code}
      return vec4(${bound.map(({ start }) => start)});
    }

    fn ${name}_fetch(start: vec4u, step: u32) -> ${name}_Step {
      let words = ${low(`start.x + ${perItem(words * this.#slots)}`)};
      let block = start.z + ${perItem(blockSize)};
      let group = start.w + ${perItem(groupSize)};
      return ${name}_Step(
        array(${words === 1 ? 'words' : range(words).map((i) => `words[${i}]`)}),
        array(${range(highWords).map((i) => high(`start.y + ${perItem(32 / (highBits || 1))} + ${i}u`))}),
        ${endsOf(`block / ${2 / numbers}u`)}, ${multipliersOf(`group / ${4 / numbers}u`)}, step, block, group,
      );
    }`);
  }

  #declareScale(shader: Shader, { ranges, scales, multipliers }: Parts): void {
    const { scheme, bits } = this.packing;
    const { unpackPair = (pair: string) => pair } = codecOf((ranges ?? scales).dtype);
    const byte = (shift: string) => `f32((fetched.multipliers >> (${shift})) & 0xffu)`;
    const pair = `${unpackPair('fetched.ends')}${multipliers ? ` * vec2(${[0, 8].map((at) => byte(`fetched.group % 2u * 16u + ${at}u`))})` : ''}`;
    const single = `${unpackPair('fetched.ends >> (fetched.block % 2u * 16u)')}.x${multipliers ? ` * (${byte('fetched.group % 4u * 8u')} - 128.0)` : ''}`;
    const body = {
      ranges: `let ends = ${pair}; return vec2(ends.x, (ends.y - ends.x) * ${1 / (2 ** bits - 1)});`,
      affine: `return (${pair}).yx;`,
      symmetric: `return vec2(${-(2 ** (bits - 1))}.0, 1.0) * (${single});`,
    }[scheme];
    shader.declare(`fn ${this.#name}_scale(fetched: ${this.fetchedType}) -> vec2f { ${body} }`);
  }
}
