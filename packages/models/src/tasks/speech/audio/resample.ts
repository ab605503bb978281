import { shareThread } from '@tensorloom/core/toolkit';
import type { Waveform } from './waveform.js';

// A sinc under a Kaiser window. With these figures it is flat up to 88% of the lower rate's Nyquist frequency, and
// 85 dB down from that frequency on.
const REACH = 48;
const KAISER_BETA = 8.6;
const CUTOFF = 0.94;

/** Every common rate needs fewer filters than this. An odd one takes the nearest, under 1/2000 of a sample away. */
const MOST_PHASES = 1024;
const SAMPLES_BETWEEN_PAUSES = 2 ** 17;

/** The same sound at another rate, less what that rate cannot hold. At its own rate, the samples are not copied. */
export async function resample(
  { samples, sampleRate }: Waveform,
  rate: number,
  signal?: AbortSignal,
): Promise<Float32Array> {
  if (sampleRate === rate) return samples;
  const decimation = Math.max(1, sampleRate / rate);
  const reach = Math.ceil(REACH * decimation);
  const phases = Math.min(rate / greatestCommonDivisor(sampleRate, rate), MOST_PHASES);
  const filters = Array.from({ length: phases }, (_, phase) => lowPass(phase / phases, reach, CUTOFF / decimation));

  const output = new Float32Array(Math.ceil((samples.length * rate) / sampleRate));
  for (let start = 0; start < output.length; start += SAMPLES_BETWEEN_PAUSES) {
    const end = Math.min(start + SAMPLES_BETWEEN_PAUSES, output.length);
    for (let index = start; index < end; index++) {
      const position = Math.round(((index * sampleRate) / rate) * phases);
      const whole = Math.floor(position / phases);
      output[index] = applyFilter(filters[position - whole * phases], samples, whole - reach + 1);
    }
    await shareThread();
    signal?.throwIfAborted();
  }
  return output;
}

/** There is silence before and after the samples. */
function applyFilter(filter: Float64Array, samples: Float32Array, first: number): number {
  const end = Math.min(filter.length, samples.length - first);
  let sum = 0;
  for (let tap = Math.max(0, -first); tap < end; tap++) sum += filter[tap] * samples[first + tap];
  return sum;
}

/** The weights of the `reach` samples on either side of a point that lies `fraction` past a sample. */
function lowPass(fraction: number, reach: number, cutoff: number): Float64Array {
  const weights = Float64Array.from({ length: 2 * reach }, (_, tap) => {
    const distance = tap - reach + 1 - fraction;
    const angle = Math.PI * cutoff * distance;
    return (angle === 0 ? 1 : Math.sin(angle) / angle) * besselI0(KAISER_BETA * Math.sqrt(1 - (distance / reach) ** 2));
  });
  const total = weights.reduce((sum, weight) => sum + weight);
  return weights.map((weight) => weight / total);
}

function besselI0(x: number): number {
  let sum = 1;
  for (let k = 1, term = 1; term > 1e-10 * sum; k++) {
    term *= (x * x) / (4 * k * k);
    sum += term;
  }
  return sum;
}

function greatestCommonDivisor(a: number, b: number): number {
  return b === 0 ? a : greatestCommonDivisor(b, a % b);
}
