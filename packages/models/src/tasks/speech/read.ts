import { keep, scope, type Tensor } from '@tensorloom/core';

/** The values of the float32 tensor that `compute` gives. All that it made is freed. */
export async function readFloats(compute: () => Tensor): Promise<Float32Array> {
  const result = keep(scope(compute));
  try {
    return (await result.data()) as Float32Array;
  } finally {
    result.dispose();
  }
}
