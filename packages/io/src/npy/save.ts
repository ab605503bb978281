import { ArgumentError, DTypeError, isTensor, type Tensor } from '@tensorloom/core';
import { describe } from '@tensorloom/core/toolkit';
import { checkSavable } from '../tensors/shape.js';
import { saveFile, serializeFile, type TensorFile } from '../tensors/writer.js';
import { encodeHeader } from './header.js';

/**
 * Writes a tensor to a NumPy `.npy` file, with the values that it has at the call. The file is replaced in one step: a
 * failure or a killed process leaves the old one whole. Of overlapping saves to one file, the last call wins. Needs a
 * file system.
 *
 * @example
 * await saveNpy(logits, 'logits.npy');
 */
export async function saveNpy(tensor: Tensor, path: string | URL): Promise<void> {
  await saveFile('saveNpy', layOut('saveNpy', tensor), path);
}

/** Gives the bytes of the file that {@link saveNpy} would write. Works in browsers too. */
export async function serializeNpy(tensor: Tensor): Promise<Uint8Array<ArrayBuffer>> {
  return serializeFile('serializeNpy', layOut('serializeNpy', tensor));
}

function layOut(caller: string, tensor: Tensor): TensorFile {
  if (!isTensor(tensor)) throw new ArgumentError(`${caller} takes a tensor first, but got ${describe(tensor)}`);
  if (tensor.dtype === 'bfloat16') {
    throw new DTypeError(
      `${caller}: npy has no bfloat16; save tensor.cast('float32'), which is exact, or use safetensors`,
    );
  }
  checkSavable(`${caller}: the tensor`, tensor);
  return { header: encodeHeader(tensor.dtype, tensor.shape), tensors: [tensor] };
}
