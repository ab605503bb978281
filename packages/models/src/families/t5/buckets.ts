import type { Settings } from './settings.js';

/**
 * The bucket of each offset of a key from its query, from `-reach` to `reach`. An encoder gives half of its buckets to each
 * direction. A decoder sees no later keys, so it gives all of them to the earlier ones.
 */
export function bucketsOfOffsets({ buckets, maxDistance }: Settings, reach: number, isDecoder: boolean): Int32Array {
  const count = isDecoder ? buckets : buckets >> 1;
  return Int32Array.from({ length: 2 * reach + 1 }, (_, index) => {
    const offset = index - reach;
    if (offset <= 0) return bucketOf(-offset, count, maxDistance);
    return isDecoder ? 0 : count + bucketOf(offset, count, maxDistance);
  });
}

/** Half of the buckets hold one distance each. The others grow geometrically, and the last has all from `maxDistance` on. */
function bucketOf(distance: number, count: number, maxDistance: number): number {
  const exact = count >> 1;
  if (distance < exact) return distance;
  // Some distances lie on the very edge of a bucket, so each step is rounded to float32, as it was in training.
  const { fround, log } = Math;
  const share = fround(fround(log(fround(distance / exact))) / fround(log(maxDistance / exact)));
  return Math.min(exact + Math.trunc(fround(share * (count - exact))), count - 1);
}
