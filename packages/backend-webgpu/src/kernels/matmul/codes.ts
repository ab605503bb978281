import {
  type Bound,
  byName,
  type QuantizedMatmulGradientKernel,
  type QuantizedMatmulKernel,
  sizeOf,
} from '@tensorloom/core/backend';
import type { Index } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { PackedLines } from '../packed-lines.js';

/** A product with a packed weight, in either direction. */
export type PackedProduct = Bound<QuantizedMatmulKernel> | Bound<QuantizedMatmulGradientKernel>;

/** A tile's packed right factor, taken `width` codes at a time. */
export class Codes {
  readonly lines: PackedLines;
  readonly #width: number;
  readonly #lastStep: string;
  /** Whether the sum runs over the rows of the weight, and the columns of the result along them. */
  readonly #isBackward: boolean;

  constructor(shader: Shader, { kind, shape, inputs }: PackedProduct, width: number) {
    const row = `min(column, ${shader.param('last_column', shape[1] - 1)})`;
    this.lines = new PackedLines(shader, 'weight', shape, byName(inputs), width, {
      parameters: 'column: u32',
      code: '',
      addressIn: (addresses) => addresses.of([undefined, row]),
    });
    this.#width = width;
    this.#isBackward = kind === 'quantizedMatmulGradient';
    this.#lastStep = shader.param('last_step', sizeOf(shape.slice(2, 5)) / width - 1);
  }

  /** The run at `[row of x, column, step]`. Beyond the matrix it is some other run. */
  fetch([, column, step]: Index): string {
    const [row, place] = this.#isBackward ? [step, column] : [column, step];
    return this.lines.fetch(this.lines.start(`${row}`), `min((${place}) / ${this.#width}u, ${this.#lastStep})`);
  }
}
