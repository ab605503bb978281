import type { Bound } from '@tensorloom/core/backend';
import { type QuantizedMatmulKernel, range } from '@tensorloom/core/backend';
import { codecOf, type Index } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { vec4Of } from '../../wgsl/syntax.js';

/** Whether this many words lie within one group, and can be loaded as one vector. */
export function canLoad({ shape, inputs }: QuantizedMatmulKernel, words: number): boolean {
  const { strides, offset } = inputs[1];
  const starts = [offset, shape[3], ...[1, 2].map((axis) => (shape[axis] > 1 ? strides[axis] : 0))];
  return words === 1 || (strides[3] === 1 && starts.every((start) => start % words === 0));
}

/**
 * A quantised right factor, taken `width` codes at a time. `fetch` loads such a run of a row with the range of its group,
 * and touches neither, so that the loads can be in flight for a while.
 */
export class Codes {
  readonly fetchedType = 'Codes';
  readonly #slots: number;

  constructor(shader: Shader, kernel: Bound<QuantizedMatmulKernel>, width: number) {
    this.#slots = kernel.shape[4];
    declareFetch(shader, kernel, width);
    declareUnpacking(shader, kernel);
  }

  /** The run at `[row of x, column, step]`. Beyond the matrix it is some other run. */
  fetch([, column, step]: Index): string {
    return `fetch_codes(${column}, ${step})`;
  }

  /** Codes 4i to 4i + 3 of what was fetched, as floats. */
  values(fetched: string, i: number): string {
    const word = Math.floor((4 * i) / this.#slots);
    const shift = ((4 * i) % this.#slots) * (32 / this.#slots);
    return `values_of(${fetched}.words[${word}] >> (${fetched}.shift + ${shift}u))`;
  }

  /** A vec2f: the weight of code 0, and the step from one code to the next. */
  scale(fetched: string): string {
    return `scale_of(${fetched})`;
  }

  /** The weights that `values` stand for. */
  weights(fetched: string, i: number): string {
    return `weights_of(${this.values(fetched, i)}, ${this.scale(fetched)})`;
  }
}

function declareFetch(shader: Shader, kernel: Bound<QuantizedMatmulKernel>, width: number): void {
  const { shape, inputs } = kernel;
  const [, columns, groups, groupWords, slots] = shape;
  const groupSize = groupWords * slots;
  const words = Math.ceil(width / slots);
  const rangeType = codecOf(inputs[2].dtype).unpackPair ? 'u32' : 'vec2f';

  /** Binds an input as vectors of `size`, and gives the address of one. Each instruction shows, so none multiplies by 1. */
  const bind = (name: string, input: number, size: number, type: string) => {
    const { offset, strides } = shader.bind(name, inputs[input], shape, 'read', type).addressing;
    const terms = ['row', 'group', 'word'].flatMap((counter, i) => {
      const stride = shape[i + 1] > 1 ? strides[i + 1] : 0;
      if (stride === 0) return [];
      if (stride === 1 || stride === size) return [`${counter} / ${size / stride}u`];
      return [`${counter} * ${shader.param(`${name}_${counter}`, stride / size)}`];
    });
    return [shader.param(`${name}_offset`, offset / size), ...terms].join(' + ');
  };
  const loadWords = () => {
    if (words > 1 && canLoad(kernel, words)) return `codes[${bind('codes', 1, words, `vec${words}u`)}]`;
    const first = bind('codes', 1, 1, 'u32');
    return `array(${range(words).map((i) => `codes[${first} + ${i}u * ${shader.param('codes_word', inputs[1].strides[3])}]`)})`;
  };
  shader.declare(/* wgsl */ `struct Codes { words: vec4u, range: ${rangeType}, shift: u32 }

  fn fetch_codes(column: u32, k: u32) -> Codes {
    let row = min(column, ${shader.param('last_column', columns - 1)});
    let group = min(k / ${groupSize}u, ${shader.param('last_group', groups - 1)});
    let word = ${width === groupSize ? '0u' : `k % ${groupSize}u / ${slots}u`};
    let words = ${loadWords()};
    let shift = ${width < slots ? `k % ${slots}u * ${32 / slots}u` : '0u'};
    return Codes(${vec4Of((i) => (i < words ? `words[${i}]` : '0u'))}, ranges[${bind('ranges', 2, 2, rangeType)}], shift);
  }`);
}

function declareUnpacking(shader: Shader, { shape, inputs }: QuantizedMatmulKernel): void {
  const bits = 32 / shape[4];
  const topCode = 2 ** bits - 1;
  const [lanes, places] =
    bits === 4 ? ['vec4(word)', [0, 4, 8, 12]] : ['vec4(vec2(word), vec2(word >> 16u))', [0, 8, 0, 8]];
  const powers = vec4Of((lane) => `${2 ** (23 - places[lane])}.0f`);
  shader.declare(/* wgsl */ `
  // Set into the mantissa of the right power of two, a code adds its own value to it. That takes no shift and no conversion.
  // If the powers are no constants, the mask and the or are one instruction.
  fn values_of(word: u32) -> vec4f {
    let masked = ${lanes} & ${vec4Of((lane) => `${topCode << places[lane]}u`)};
    return bitcast<vec4f>(masked | (bitcast<vec4u>(${powers}) + params.zero)) - ${powers};
  }

  fn scale_of(codes: Codes) -> vec2f {
    let range = ${codecOf(inputs[2].dtype).unpackPair?.('codes.range') ?? 'codes.range'};
    return vec2(range.x, (range.y - range.x) * ${1 / topCode});
  }

  fn weights_of(values: vec4f, scale: vec2f) -> vec4f {
    return fma(values, vec4(scale.y), vec4(scale.x));
  }`);
}
