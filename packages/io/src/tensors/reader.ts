import {
  bytesPerElement,
  type Device,
  type DType,
  DTypeError,
  fromBytes,
  LimitError,
  type Tensor,
} from '@tensorloom/core';
import { sizeOf } from '@tensorloom/core/toolkit';
import { allocateBytes, type ByteReader } from '../byte-stream.js';
import { bitsOf, type Decoder, decoderFor, type StoredTensor } from './stored-types.js';

/** How a stored tensor is to be read. */
export interface Plan extends StoredTensor, Decoder {
  /** Its size on the device. */
  readonly bytes: number;
}

/** How much may wait in a device's upload queue, which is host memory, before we let it drain. */
const QUEUED_BYTES = 64 * 2 ** 20;
const ELEMENTS_PER_RUN = 2 ** 16;

/**
 * Moves a file's tensors to a device. All pass through one array as long as the largest, since the garbage collector
 * would let several such arrays pile up.
 */
export class TensorReader {
  readonly #reader: ByteReader;
  readonly #device: Device;
  readonly #wrongSize: (fileSize: number) => Error;
  #largest = 0;
  #staging: Uint8Array<ArrayBuffer> | undefined;
  #queued = 0;

  constructor(reader: ByteReader, device: Device, wrongSize: (fileSize: number) => Error) {
    this.#reader = reader;
    this.#device = device;
    this.#wrongSize = wrongSize;
  }

  /** Throws if the device cannot take the tensor. Plan all before reading any. */
  plan(stored: StoredTensor, floatDType: DType | undefined): Plan {
    const { subject, shape } = stored;
    const { name, info } = this.#device;
    const { dtype, decode } = decoderFor(stored, floatDType);
    if (!info.dtypes.includes(dtype)) {
      throw new DTypeError(
        `${subject} would be ${dtype}, which the device "${name}" lacks. Load it with { dtype: 'float32' }`,
      );
    }
    const bytes = sizeOf(shape) * bytesPerElement(dtype);
    if (bytes > info.limits.maxBufferSize) {
      throw new LimitError(
        `${subject} takes ${bytes} bytes as ${dtype}, and a buffer of the device "${name}" holds at most ` +
          `${info.limits.maxBufferSize}. Load it with a narrower dtype or on a device with a larger maxBufferSize, or split it`,
      );
    }
    this.#largest = Math.max(this.#largest, bytes);
    return { ...stored, dtype, decode, bytes };
  }

  /** Reads the next tensor. It is `take`'s to dispose, even if this then rejects. */
  async read(plan: Plan, take: (tensor: Tensor) => void): Promise<void> {
    const { shape, dtype } = plan;
    take(fromBytes(await this.#elements(plan), { shape, dtype, device: this.#device }));
    this.#queued += plan.bytes;
    if (this.#queued <= QUEUED_BYTES) return;
    this.#queued = 0;
    await this.#device.synchronize();
  }

  async skip(length: number): Promise<void> {
    if ((await this.#reader.skip(length)) < length) throw this.#wrongSize(this.#reader.position);
  }

  /** Where the size was not known beforehand, only the end of the stream tells that nothing follows. */
  async finish(): Promise<void> {
    if ((await this.#reader.skip(Number.POSITIVE_INFINITY)) > 0) throw this.#wrongSize(this.#reader.position);
  }

  async #elements({ subject, type, shape, bytes, decode }: Plan): Promise<Uint8Array> {
    const room = () => {
      this.#staging ??= allocateBytes(this.#largest, subject);
      return this.#staging;
    };
    if (!decode) return this.#exactly(bytes, room);

    const [count, width, result] = [sizeOf(shape), bitsOf(type) / 8, room()];
    for (let first = 0; first < count; first += ELEMENTS_PER_RUN) {
      decode(await this.#exactly(Math.min(ELEMENTS_PER_RUN, count - first) * width), result.buffer, first);
    }
    return result.subarray(0, bytes);
  }

  async #exactly(length: number, room?: () => Uint8Array<ArrayBuffer>): Promise<Uint8Array> {
    const bytes = await this.#reader.read(length, room);
    if (bytes.length < length) throw this.#wrongSize(this.#reader.position);
    return bytes;
  }
}
