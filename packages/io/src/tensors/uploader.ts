import { bytesPerElement, type Device, fromBytes, OutOfMemoryError, type Tensor } from '@tensorloom/core';
import { castsFast, findAtLeast, PartialTensor, takesParts } from '@tensorloom/core/toolkit';
import { allocateBytes } from '../byte-stream.js';
import { bitsOf, type Cast, type Decoder, misfit, type StoredTensor } from './stored-types.js';

/** How a stored tensor is to be read. */
export interface Plan extends StoredTensor, Decoder {
  /** Where its data begins in the file. */
  readonly start: number;
  /** Its size on the device. */
  readonly bytes: number;
}

/** How much may be on its way to a device, and so in the driver's memory, before we wait for the oldest. */
const QUEUED_BYTES = 64 * 2 ** 20;
/** The host converts a smaller tensor sooner than a device compiles the kernels for it. */
const LEAST_CAST_BYTES = 2 ** 16;

/** Work that a device has been given. */
interface Queued {
  readonly bytes: number;
  readonly done: Promise<unknown>;
  /** Whether it looks for values that do not fit, which must be known before the tensor is handed over. */
  readonly isCheck: boolean;
}

/** Makes tensors of the parts of their stored bytes. Floats are converted on the device, and all else on the host. */
export class Uploader {
  readonly #device: Device;
  readonly #largest: number;
  readonly #queue: Queued[] = [];
  #queuedBytes = 0;
  /** Uploaded since the last entry of the queue. */
  #untrackedBytes = 0;
  #staging = new Uint8Array();

  constructor(device: Device, plans: readonly Plan[]) {
    this.#device = device;
    this.#largest = plans.reduce((most, { bytes }) => Math.max(most, bytes), 0);
  }

  /** After a failure, nothing stays allocated. */
  async upload(plan: Plan, parts: AsyncIterable<Uint8Array>): Promise<Tensor> {
    const device = this.#device;
    if (!takesParts(device) || plan.bytes === 0) return this.#uploadWhole(plan, parts);

    const { dtype, shape, type, cast, bytes } = plan;
    const isCast = cast && bytes >= LEAST_CAST_BYTES && device.info.dtypes.includes(cast.from) && castsFast(device);
    const tensor = new PartialTensor(device, dtype, shape);
    try {
      let first = 0;
      for await (const part of parts) {
        if (!(isCast && this.#appendCast(tensor, plan, cast, part, first))) {
          const stored = this.#decode(plan, part, first);
          tensor.append(stored);
          this.#untrackedBytes += stored.length;
        }
        first += (8 * part.length) / bitsOf(type);
        await this.keepPace();
      }
      while (this.#queue.some(({ isCheck }) => isCheck)) await this.#awaitOldest();
      return tensor.finish();
    } catch (error) {
      await Promise.allSettled(this.#queue.map(({ done }) => done));
      tensor.dispose();
      throw error;
    }
  }

  /** For a backend that only takes a buffer's bytes all at once. */
  async #uploadWhole(plan: Plan, parts: AsyncIterable<Uint8Array>): Promise<Tensor> {
    const { dtype, shape, type, decode, subject } = plan;
    const whole = this.#room(plan.bytes && this.#largest, subject);
    let first = 0;
    for await (const part of parts) {
      const rest = whole.subarray(first * bytesPerElement(dtype));
      if (decode) decode(part, rest, first);
      else rest.set(part);
      first += (8 * part.length) / bitsOf(type);
    }
    await this.keepPace();
    this.#untrackedBytes += plan.bytes;
    return fromBytes(whole.subarray(0, plan.bytes), { dtype, shape, device: this.#device });
  }

  /** False if the device has no room for the part beside the tensor, so that the host must convert it. */
  #appendCast(tensor: PartialTensor, plan: Plan, { from, overflow }: Cast, bytes: Uint8Array, first: number): boolean {
    const held: Tensor[] = [];
    const release = () => {
      for (const each of held) each.dispose();
    };
    try {
      const shape = [bytes.length / bytesPerElement(from)];
      held.push(fromBytes(bytes, { dtype: from, shape, device: this.#device }));
      if (overflow) held.push(findAtLeast(held[0], overflow));
      tensor.appendCast(held[0]);
    } catch (error) {
      release();
      if (error instanceof OutOfMemoryError) return false;
      throw error;
    }
    this.#untrackedBytes += bytes.length;
    if (overflow) this.#track(requireFit(plan, held[0], held[1], first).finally(release), true);
    else release();
    return true;
  }

  #decode({ decode, type, dtype, subject }: Plan, part: Uint8Array, first: number): Uint8Array {
    if (!decode) return part;
    const length = ((8 * part.length) / bitsOf(type)) * bytesPerElement(dtype);
    const result = this.#room(length, subject).subarray(0, length);
    decode(part, result, first);
    return result;
  }

  /** One array serves all tensors, since the garbage collector would let several pile up. */
  #room(length: number, subject: string): Uint8Array<ArrayBuffer> {
    if (this.#staging.length < length) this.#staging = allocateBytes(length, subject);
    return this.#staging;
  }

  /** Waits only for the oldest work, so that the device has more to do meanwhile. `bytes` went there by another way. */
  async keepPace(bytes = 0): Promise<void> {
    this.#untrackedBytes += bytes;
    if (this.#untrackedBytes >= QUEUED_BYTES / 4) this.#track(this.#device.synchronize(), false);
    while (this.#queuedBytes >= QUEUED_BYTES) await this.#awaitOldest();
  }

  #track(done: Promise<unknown>, isCheck: boolean): void {
    // It is awaited later, when its turn comes.
    done.catch(() => {});
    this.#queue.push({ bytes: this.#untrackedBytes, done, isCheck });
    this.#queuedBytes += this.#untrackedBytes;
    this.#untrackedBytes = 0;
  }

  async #awaitOldest(): Promise<void> {
    const { bytes, done } = this.#queue.shift() as Queued;
    this.#queuedBytes -= bytes;
    await done;
  }

  /** Rejects if work that has been followed failed. Nothing else would tell of that, as the wait has claimed the error. */
  async finish(): Promise<void> {
    while (this.#queue.length > 0) await this.#awaitOldest();
  }
}

async function requireFit(plan: Plan, part: Tensor, found: Tensor, first: number): Promise<void> {
  const index = (await found.item()) as number;
  if (index === part.size) return;
  const element = part.slice(index);
  throw misfit(plan, plan.dtype, first + index, (await element.item().finally(() => element.dispose())) as number);
}
