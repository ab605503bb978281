import { type Shape, sizeOf } from './workload.js';

const ELEMENT_BYTES = { F32: 4, F16: 2, BF16: 2 };

/** The start of a file in which these tensors follow in order. */
export function safetensorsHeader(
  tensors: readonly { name: string; shape: Shape }[],
  dtype: keyof typeof ELEMENT_BYTES,
): Buffer {
  let end = 0;
  const entries = tensors.map(({ name, shape }) => {
    const begin = end;
    end += sizeOf(shape) * ELEMENT_BYTES[dtype];
    return [name, { dtype, shape, data_offsets: [begin, end] }];
  });
  const json = JSON.stringify(Object.fromEntries(entries));
  const header = json.padEnd(8 * Math.ceil(json.length / 8));
  return Buffer.concat([new Uint8Array(BigUint64Array.of(BigInt(header.length)).buffer), Buffer.from(header)]);
}
