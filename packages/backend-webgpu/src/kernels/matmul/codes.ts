import { type Bound, byName, type QuantizedMatmulKernel, sizeOf } from '@tensorloom/core/backend';
import type { Index } from '../../wgsl/operands.js';
import type { Shader } from '../../wgsl/shader.js';
import { PackedLines } from '../packed-lines.js';

/** A tile's packed right factor, taken `width` codes at a time. */
export class Codes {
  readonly lines: PackedLines;
  readonly #width: number;
  readonly #lastStep: string;

  constructor(shader: Shader, { shape, inputs }: Bound<QuantizedMatmulKernel>, width: number) {
    const row = `min(column, ${shader.param('last_column', shape[1] - 1)})`;
    this.lines = new PackedLines(shader, 'weight', shape, byName(inputs), width, {
      parameters: 'column: u32',
      code: '',
      addressIn: (addresses) => addresses.of([undefined, row]),
    });
    this.#width = width;
    this.#lastStep = shader.param('last_step', sizeOf(shape.slice(2, 5)) / width - 1);
  }

  /** The run at `[row of x, column, step]`. Beyond the matrix it is some other run. */
  fetch([, column, step]: Index): string {
    return this.lines.fetch(this.lines.start(`${column}`), `min((${step}) / ${this.#width}u, ${this.#lastStep})`);
  }
}
