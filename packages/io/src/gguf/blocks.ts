import { type Device, fromBytes, scope, stack, type Tensor, tensor } from '@tensorloom/core';
import type { ScaledWeight } from '@tensorloom/core/fused';
import { compileQuietly, type FloatDType, PartialTensor, packCodes, sizeOf } from '@tensorloom/core/toolkit';
import type { Entry } from './header.js';
import type { BlockLayout, Field, GgufType } from './types.js';

const SIGN_OF_HALF = 0x8000;
const SIGN_OF_BYTE = 0x80;

/** Turns quantised tensors into `ScaledWeight`s of about the same size. The device moves the codes' bits, a part at a time. */
export class Repacker {
  readonly #device: Device;
  readonly #repacks = new Map<string, ReturnType<typeof compileQuietly<[Tensor], Record<string, Tensor>>>>();

  constructor(device: Device) {
    this.#device = device;
  }

  /** Each part but the last has a multiple of 16 blocks. After a failure, nothing stays allocated. */
  async upload({ type, shape }: Entry, dtype: FloatDType, parts: AsyncIterable<Uint8Array>): Promise<ScaledWeight> {
    const device = this.#device;
    const layout = type.layout as BlockLayout;
    const [rows, blocks] = [sizeOf(shape.slice(0, -1)), (shape.at(-1) as number) / type.size];
    const repack = this.#repacks.get(type.name) ?? compileQuietly((bytes: Tensor) => repackBlocks(bytes, type));
    this.#repacks.set(type.name, repack);

    const numbers = layout.scales.second ? 2 : 1;
    const halves = new Uint16Array(rows * blocks * numbers);
    const growing = new Map<string, PartialTensor>();
    try {
      let done = 0;
      for await (const part of parts) {
        const count = part.length / type.bytes;
        copyScales(part, type, halves.subarray(done * numbers));
        done += count;
        const pieces = scope(() => repack(fromBytes(part, { dtype: 'uint8', shape: [count, type.bytes], device })));
        try {
          for (const [name, piece] of Object.entries(pieces)) {
            const inRow = (blocks * piece.size) / count;
            const whole = name === 'multipliers' ? [rows, inRow / numbers, numbers] : [rows, inRow];
            if (!growing.has(name)) growing.set(name, new PartialTensor(device, piece.dtype, whole));
            growing.get(name)?.appendCast(piece);
          }
        } finally {
          for (const piece of Object.values(pieces)) piece.dispose();
        }
      }
      const scalesShape = [rows, blocks, numbers];
      const scales = fromBytes(new Uint8Array(halves.buffer), { dtype: 'float16', shape: scalesShape, device });
      const others = Object.fromEntries([...growing].map(([name, each]) => [name, each.finish()]));
      const groupSize = layout.multipliers?.groupSize ?? type.size;
      return { bits: bitsOf(layout), groupSize, dtype, scales, ...others, codes: others.codes };
    } finally {
      for (const each of growing.values()) each.dispose();
    }
  }

  dispose(): void {
    for (const repack of this.#repacks.values()) repack.dispose();
  }
}

function bitsOf({ low, high }: BlockLayout): ScaledWeight['bits'] {
  return (low.bits + (high?.bits ?? 0)) as ScaledWeight['bits'];
}

/** The host picks these out, since no op reads bytes as a float. */
function copyScales(part: Uint8Array, { bytes, layout }: GgufType, halves: Uint16Array): void {
  const { at: first, second } = (layout as BlockLayout).scales;
  const data = new DataView(part.buffer, part.byteOffset, part.length);
  const sign = second === 'minimum' ? SIGN_OF_HALF : 0;
  for (let at = first, i = 0; at < part.length; at += bytes) {
    halves[i++] = data.getUint16(at, true);
    if (second) halves[i++] = data.getUint16(at + 2, true) ^ sign;
  }
}

/** From uint8 `[blocks, bytes]` to the codes and multipliers of these blocks, each as a vector. */
function repackBlocks(blocks: Tensor, { size, layout }: GgufType): Record<string, Tensor> {
  const { low, high, multipliers } = layout as BlockLayout;
  let codes = readField(blocks, low, size);
  if (high) codes = codes.add(readField(blocks, high, size).mul(16));
  // Flipping the sign of a signed byte adds 128.
  if (low.bits === 8) codes = codes.bitwiseXor(SIGN_OF_BYTE);
  const parts: Record<string, Tensor> = packCodes(codes, bitsOf(layout as BlockLayout));
  if (multipliers) {
    const { at, groupSize } = multipliers;
    const integers = groupSize === 32 ? readPairs(blocks, at) : bytesAt(blocks, at, 16).bitwiseXor(SIGN_OF_BYTE);
    parts.multipliers = integers.cast('uint8');
  }
  return Object.fromEntries(Object.entries(parts).map(([name, part]) => [name, part.reshape([-1])]));
}

function bytesAt(blocks: Tensor, at: number, length: number): Tensor {
  return blocks.slice(null, [at, at + length]).cast('uint32');
}

/** uint32 `[blocks, count]`. */
function readField(blocks: Tensor, { at, bits, run }: Field, count: number): Tensor {
  const bytes = bytesAt(blocks, at, (count * bits) / 8);
  if (bits === 8) return bytes;
  const shifts = Array.from({ length: 8 / bits }, (_, i) => [i * bits]);
  return bytes
    .reshape([blocks.shape[0], -1, 1, run])
    .shiftRight(tensor(shifts, { dtype: 'uint32', device: blocks.device }))
    .bitwiseAnd(2 ** bits - 1)
    .reshape([-1, count]);
}

/**
 * `[blocks, 8, 2]` from twelve bytes. The low six bits of the first eight belong to the first four groups. The other groups
 * have their top two bits above those, and their low four in the last four bytes.
 */
function readPairs(blocks: Tensor, at: number): Tensor {
  const head = bytesAt(blocks, at, 8);
  const others = readField(blocks, { at: at + 8, bits: 4, run: 4 }, 8).add(head.shiftRight(6).mul(16));
  return stack([head.bitwiseAnd(63), others], 1)
    .reshape([-1, 2, 2, 4])
    .transpose(2, 3);
}
