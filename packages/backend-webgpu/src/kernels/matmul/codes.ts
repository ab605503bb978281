import { type QuantizedMatmulKernel, sizeOf } from '@tensorloom/core/backend';
import type { Bound } from '../../dispatch/recipe.js';
import type { Index } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { vec4Of } from '../../wgsl/syntax.js';

/** How a load takes codes from a row: `width` at a time, from a multiple of that. */
interface Stretch {
  readonly width: number;
  /** The words that hold them. Four 4-bit codes are half of one. */
  readonly words: number;
}

export function stretchOf({ shape }: QuantizedMatmulKernel, width: number): Stretch {
  return { width, words: Math.ceil(width / shape[4]) };
}

/** Whether a stretch lies within one group, and its words can be loaded as one vector. */
export function canLoad({ shape, inputs }: QuantizedMatmulKernel, { words }: Stretch): boolean {
  const { strides, offset } = inputs[1];
  const starts = [offset, shape[3], ...[1, 2].map((axis) => (shape[axis] > 1 ? strides[axis] : 0))];
  return words === 1 || (strides[3] === 1 && starts.every((start) => start % words === 0));
}

/**
 * A quantised right factor. `fetch` loads a stretch of a row with the range of its group, and touches neither, so that
 * the load can be in flight for a while. `quad` then gives four of its weights.
 */
export class Codes {
  readonly fetchedType = 'Codes';
  readonly #slots: number;

  constructor(shader: Shader, kernel: Bound<QuantizedMatmulKernel>, width: number) {
    const { shape, inputs } = kernel;
    const slots = shape[4];
    const bits = 32 / slots;
    const stretch = stretchOf(kernel, width);
    const { words } = stretch;
    const isVector = words > 1 && canLoad(kernel, stretch);
    const codes = shader.bind('codes', inputs[1], shape, 'read', isVector ? `vec${words}u` : 'u32');
    const [lows, highs] = ['lows', 'highs'].map((name, i) => shader.bind(name, inputs[2 + i], shape, 'read', 'u32'));
    const perWord = inputs[2].dtype === 'float16' ? 2 : 1;
    const end = (name: string) =>
      perWord === 1 ? `bitcast<f32>(codes.${name})` : `unpack2x16float(codes.${name} >> codes.${name}_shift).x`;
    const at = (word: number) => codes.of([undefined, 'row', 'group', `word + ${word}u`]);
    const loaded = isVector
      ? `let words = codes[(${at(0)}) / ${words}u];`
      : `let words = array(${Array.from({ length: words }, (_, word) => `codes[${at(word)}]`)});`;
    const groupSize = sizeOf(shape.slice(3));

    // Set into the mantissa of the right power of two, a code adds its own value to it. That is several times as fast as
    // converting an integer. A word's upper codes must first move down into the mantissa.
    const lanes = bits === 4 ? [0, 4, 8, 12] : [0, 8, 0, 8];
    const masks = vec4Of((lane) => `${(2 ** bits - 1) << lanes[lane]}u`);
    const powers = vec4Of((lane) => `${2 ** (23 - lanes[lane])}.0f`);
    shader.declare(/* wgsl */ `struct Codes { words: vec4u, low: u32, high: u32, low_shift: u32, high_shift: u32, shift: u32 }

    fn fetch_codes(column: u32, k: u32) -> Codes {
      let row = min(column, ${shader.param('last_column', shape[1] - 1)});
      let group = min(k / ${groupSize}u, ${shader.param('last_group', shape[2] - 1)});
      let word = k % ${groupSize}u / ${slots}u;
      ${loaded}
      let low = ${lows.of([undefined, 'row', 'group'])};
      let high = ${highs.of([undefined, 'row', 'group'])};
      return Codes(
        ${vec4Of((word) => (word < words ? `words[${word}]` : '0u'))},
        lows[low / ${perWord}u], highs[high / ${perWord}u], low % ${perWord}u * 16u, high % ${perWord}u * 16u,
        ${width < slots ? `k % ${slots}u * ${bits}u` : '0u'});
    }

    fn weights_of(codes: Codes, word: u32) -> vec4f {
      let low = ${end('low')};
      let step = (${end('high')} - low) * ${1 / (2 ** bits - 1)};
      let lanes = ${bits === 4 ? 'vec4(word)' : 'vec4(vec2(word), vec2(word >> 16u))'};
      let values = bitcast<vec4f>((lanes & ${masks}) | bitcast<vec4u>(${powers})) - ${powers};
      return fma(values, vec4(step), vec4(low));
    }`);
    this.#slots = slots;
  }

  /** The stretch at `[row of x, column, step]`. Beyond the matrix it is some other stretch. */
  fetch([, column, step]: Index): string {
    return `fetch_codes(${column}, ${step})`;
  }

  /** Weights 4i to 4i + 3 of what was fetched. */
  quad(fetched: string, i: number): string {
    const first = 4 * i;
    const shift = (first % this.#slots) * (32 / this.#slots);
    return `weights_of(${fetched}, ${fetched}.words[${Math.floor(first / this.#slots)}] >> (${fetched}.shift + ${shift}u))`;
  }
}
