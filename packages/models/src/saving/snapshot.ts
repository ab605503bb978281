import { keep, type Tensor } from '@tensorloom/core';

/** Calls `use` with handles that keep today's values, though training goes on while the files are written. */
export async function withSnapshot(
  tensors: ReadonlyMap<string, Tensor>,
  use: (snapshot: Map<string, Tensor>) => Promise<void>,
): Promise<void> {
  const snapshot = new Map<string, Tensor>();
  try {
    for (const [name, tensor] of tensors) snapshot.set(name, keep(tensor.reshape(tensor.shape)));
    await use(snapshot);
  } finally {
    for (const tensor of snapshot.values()) tensor.dispose();
  }
}

/** transformers refuses a safetensors file that names another framework, and older versions one that names none. */
export const FOR_PYTORCH = { metadata: { format: 'pt' } };
