import { byName, type ProjectionKernel, range } from '@tensorloom/core/backend';
import { codecOf } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { elementsPerVector, FloatLines, floatsLieInLines, Lines, liesInLines } from './lines.js';
import type { Member } from './loops.js';

const FLOAT_OPERANDS = /^(x|normWeight|normBias|weight|secondWeight)$/;

/** The most elements of the sum that one step can take from each factor in whole vectors. Nothing, if one lies otherwise. */
export function widestStep(kernel: ProjectionKernel): number | undefined {
  const { shape, inputs } = kernel;
  const named = (names: RegExp) => inputs.filter(({ name = '' }) => names.test(name));
  const floats = named(FLOAT_OPERANDS);
  if (!floats.every((operand) => floatsLieInLines(kernel, operand))) return undefined;
  if (kernel.summedLoops === 1) {
    const width = Math.max(...floats.map(elementsPerVector));
    return (shape.at(-1) as number) % width === 0 ? width : undefined;
  }
  if (!named(/ranges$/i).every((ranges) => liesInLines(kernel, ranges, [0, 3], 2))) return undefined;
  const [, groupWords, slots] = shape.slice(-4);
  const words = [4, 2, 1].find(
    (count) => groupWords % count === 0 && named(/codes$/i).every((codes) => liesInLines(kernel, codes, [0, 1], count)),
  );
  return words && words * slots >= 8 ? words * slots : undefined;
}

/** Packed lines, of which a step takes `width` codes with the range of their group. */
export class PackedLines {
  readonly bits: number;
  readonly #name: string;
  readonly #codes: Lines;
  readonly #ranges: Lines;

  constructor(shader: Shader, member: Member, [codes, ranges]: readonly string[], width: number) {
    const [, groupWords, slots] = member.kernel.shape.slice(-4);
    const words = width / slots;
    const { dtype } = byName(member.kernel.inputs)[ranges];
    const { unpackPair } = codecOf(dtype);
    const [wordsType, rangeType] = [words === 1 ? 'u32' : `vec${words}u`, unpackPair ? 'u32' : 'vec2f'];
    const name = `${member.name}_${codes}`;
    this.bits = 32 / slots;
    this.#name = name;
    this.#codes = new Lines(shader, member, codes, wordsType, words);
    this.#ranges = new Lines(shader, member, ranges, rangeType, 2);
    shader.declare(/* wgsl */ `struct ${name}_Step { words: array<u32, ${words}>, range: ${rangeType} }

    fn ${name}_fetch(start: vec2u, step: u32) -> ${name}_Step {
      let words = ${this.#codes.item('start.x + step')};
      let range = ${this.#ranges.item(`start.y + step / ${groupWords / words}u`)};
      return ${name}_Step(array(${words === 1 ? 'words' : range(words).map((i) => `words[${i}]`)}), range);
    }

    fn ${name}_scale(range: ${rangeType}) -> vec2f {
      let ends = ${unpackPair?.('range') ?? 'range'};
      return vec2(ends.x, (ends.y - ends.x) * ${1 / (2 ** this.bits - 1)});
    }`);
  }

  start(line: string, outer?: string, side?: number): string {
    return `vec2(${[this.#codes, this.#ranges].map((lines) => lines.start(line, outer, side))})`;
  }

  fetch(start: string, step: string): string {
    return `${this.#name}_fetch(${start}, ${step})`;
  }

  /** Codes 4i to 4i + 3 of what was fetched, as floats. */
  quad(fetched: string, i: number): string {
    if (this.bits === 8) return `byte_codes(${fetched}.words[${i}])`;
    return `nibble_codes(${fetched}.words[${i >> 1}] >> ${16 * (i % 2)}u)`;
  }

  /** The same for 4-bit codes, with NIBBLE_BIASES added, in fewer instructions. */
  biasedQuad(fetched: string, i: number): string {
    return `biased_nibble_codes(${fetched}.words[${i >> 1}], ${i % 2}u)`;
  }

  /** A vec2f: the weight of code 0, and the step from one code to the next. */
  scale(fetched: string): string {
    return `${this.#name}_scale(${fetched}.range)`;
  }

  /** The bits of the eight weights that were fetched, as float16s. */
  halves(fetched: string): string {
    const half = (i: number) => `bitcast<vec2u>(vec4h(weights_of(${this.quad(fetched, i)}, ${this.scale(fetched)})))`;
    return `vec4u(${half(0)}, ${half(1)})`;
  }
}

export type Weight = FloatLines | PackedLines;

/** The weight for each half of a workgroup's lines, or just one if the sums are not paired. */
export function declareWeights(shader: Shader, member: Member, width: number): Weight[] {
  const operands = byName(member.kernel.inputs);
  const declare = (weight: string, codes: string, ranges: string) =>
    operands[weight]
      ? new FloatLines(shader, member, weight, width)
      : new PackedLines(shader, member, [codes, ranges], width);
  const first = declare('weight', 'codes', 'ranges');
  if (!member.isPaired) return [first];
  return [first, member.kernel.mirrored ? first : declare('secondWeight', 'secondCodes', 'secondRanges')];
}
