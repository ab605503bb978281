import { ArgumentError, FormatError } from '@tensorloom/core';
import { checkOptions, checkProgressOptions, describe } from '@tensorloom/core/toolkit';
import { readBytes, type Source } from '@tensorloom/io';
import { isFile } from '../../files.js';
import { resample } from './resample.js';
import type { Waveform } from './waveform.js';

/** A WAV, MP3, FLAC or Ogg file (a path, a URL, a `Blob` or its bytes), or one channel of samples between -1 and 1. */
export type AudioSource = Source | { samples: Float32Array | Float64Array | readonly number[]; sampleRate: number };

/** Options of {@link loadAudio}. */
export interface LoadAudioOptions {
  /** The rate to resample to, in hertz. Default: the audio's own. */
  sampleRate?: number;
  signal?: AbortSignal;
}

/** Floats may overshoot full scale, but beyond this they are integers that were never scaled. */
const LOUDEST = 64;
const RATES = 'a whole number of hertz from 1000 to 768000';
const isRate = (rate: number) => Number.isInteger(rate) && rate >= 1000 && rate <= 768_000;

/**
 * Reads sound as one channel. A file of another format, or a damaged one, is a `FormatError` that says what it is.
 *
 * @example
 * const { samples } = await loadAudio('interview.wav', { sampleRate: 16000 });
 */
export async function loadAudio(audio: AudioSource, options: LoadAudioOptions = {}): Promise<Waveform> {
  const { sampleRate, signal } = checkOptions('loadAudio', options, ['sampleRate', 'signal']);
  checkProgressOptions('loadAudio', options);
  if (sampleRate !== undefined && !isRate(sampleRate)) {
    throw new ArgumentError(`loadAudio: sampleRate must be ${RATES}, but is ${describe(sampleRate)}`);
  }
  signal?.throwIfAborted();
  const waveform = isFile(audio) ? await readFile(audio, signal) : takeSamples(audio);
  return sampleRate ? { samples: await resample(waveform, sampleRate, signal), sampleRate } : waveform;
}

async function readFile(source: Source, signal?: AbortSignal): Promise<Waveform> {
  const { name, bytes } = await readBytes(source, { expected: 'an audio file', signal });
  // Loaded on first use, which keeps this package quick to import.
  const { decodeFile } = await import('./formats.js');
  const waveform = await decodeFile(bytes, name, signal);
  const fault = findFault(waveform);
  if (fault) throw new FormatError(`${name} cannot be used: ${fault}`);
  return waveform;
}

function takeSamples(audio: Exclude<AudioSource, Source>): Waveform {
  if (typeof audio !== 'object' || audio === null || !('samples' in audio)) {
    const expected = 'an audio file (a path, a URL, a Blob or bytes) or { samples, sampleRate }';
    throw new ArgumentError(`The audio must be ${expected}, but is ${describe(audio)}`);
  }
  const { samples, sampleRate } = audio;
  const isList = Array.isArray(samples) && samples.every((sample) => typeof sample === 'number');
  if (!(samples instanceof Float32Array || samples instanceof Float64Array || isList)) {
    const expected = 'one channel of floats between -1 and 1, such as a Float32Array';
    throw new ArgumentError(`The audio's samples must be ${expected}, but are ${describe(samples)}`);
  }
  // A copy, since a recorder may reuse its array while this one is still being read.
  const waveform = { samples: new Float32Array(samples), sampleRate };
  const fault = findFault(waveform);
  if (fault) throw new ArgumentError(`The audio cannot be used: ${fault}`);
  return waveform;
}

function findFault({ samples, sampleRate }: Waveform): string | undefined {
  if (!isRate(sampleRate)) return `its sampleRate is ${describe(sampleRate)}, and must be ${RATES}`;
  const index = samples.findIndex((sample) => !(Math.abs(sample) <= LOUDEST));
  return index < 0 ? undefined : `sample ${index} is ${samples[index]}, but full scale is -1 to 1`;
}
