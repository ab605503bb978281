import type { Bound } from '@tensorloom/core/backend';
import { type QuantizedMatmulKernel, range } from '@tensorloom/core/backend';
import { codecOf, type Index } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { vec4Of } from '../../wgsl/syntax.js';

/** Whether this many words lie within one group, and can be loaded as one vector. */
function canLoad({ shape, inputs }: QuantizedMatmulKernel, words: number): boolean {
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
    declareScale(shader, kernel);
  }

  /** The run at `[row of x, column, step]`. Beyond the matrix it is some other run. */
  fetch([, column, step]: Index): string {
    return `fetch_codes(${column}, ${step})`;
  }

  /** Weights 4i to 4i + 3 of what was fetched. */
  weights(fetched: string, i: number): string {
    const word = Math.floor((4 * i) / this.#slots);
    const shift = ((4 * i) % this.#slots) * (32 / this.#slots);
    const codes = `${this.#slots === 8 ? 'nibble' : 'byte'}_codes(${fetched}.words[${word}] >> (${fetched}.shift + ${shift}u))`;
    return `weights_of(${codes}, scale_of(${fetched}))`;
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

function declareScale(shader: Shader, { shape, inputs }: QuantizedMatmulKernel): void {
  const topCode = 2 ** (32 / shape[4]) - 1;
  shader.declare(/* wgsl */ `fn scale_of(codes: Codes) -> vec2f {
    let range = ${codecOf(inputs[2].dtype).unpackPair?.('codes.range') ?? 'codes.range'};
    return vec2(range.x, (range.y - range.x) * ${1 / topCode});
  }`);
}
