import { type Device, keep, Scope, scope, type Tensor, tensor } from '@tensorloom/core';
import { stft } from '@tensorloom/numerics';
import type { Config } from '../../model/config.js';

/** How a model wants its sound. */
export interface MelSettings {
  readonly sampleRate: number;
  readonly mels: number;
  /** The samples in a frame. */
  readonly frameSize: number;
  /** The samples from one frame to the next. */
  readonly hop: number;
  /** The frames that the model hears at once. */
  readonly windowFrames: number;
}

/** The filters end here, in hertz, whatever the rate. */
const HIGHEST_FREQUENCY = 8000;
/** What is this many powers of ten below the loudest value of the whole recording is raised to that level. */
const DYNAMIC_RANGE = 8;
/** A swing of a few steps of 16-bit sound, which is what dither adds to silence. */
const SILENCE = 2 ** -13;

/** The frames of a whole window are in memory at once. */
const MAX_FRAME_SIZE = 4096;

/** Reads `preprocessor_config.json`, which must fit a model of `mels` and `windowFrames`. */
export function readMelSettings(config: Config, mels: number, windowFrames: number): MelSettings {
  config.choice('feature_extractor_type', { WhisperFeatureExtractor: true }, 'WhisperFeatureExtractor');
  config.choice('padding_side', { right: true }, 'right');
  config.requireOff('dither', 'padding_value', 'do_normalize');
  if (config.size('feature_size', mels) !== mels) config.refuse('feature_size', `the model takes ${mels} mels`);
  const [sampleRate, hop] = [config.size('sampling_rate', 16000), config.size('hop_length', 160)];
  if (Math.floor((config.size('chunk_length', 30) * sampleRate) / hop) !== windowFrames) {
    config.refuse('chunk_length', `the model takes ${windowFrames} frames, ${(windowFrames * hop) / sampleRate} s`);
  }
  return { sampleRate, mels, frameSize: config.size('n_fft', 400, MAX_FRAME_SIZE), hop, windowFrames };
}

/** The log-mel spectrogram of a recording. It is computed a window at a time, so any length takes the same memory. */
export class LogMel {
  /** A recording shorter than a window is first filled up with silence. */
  readonly frames: number;
  readonly #samples: Float32Array;
  readonly #settings: MelSettings;
  readonly #constants = new Scope();
  readonly #hann: Tensor;
  readonly #filters: Tensor;
  #loudest = Number.NEGATIVE_INFINITY;

  /** Goes through the recording once, to find its loudest value. */
  static async of(samples: Float32Array, settings: MelSettings, device: Device, signal?: AbortSignal): Promise<LogMel> {
    const mel = new LogMel(samples, settings, device);
    try {
      for (let start = 0; start < mel.frames; start += settings.windowFrames) {
        const loudest = keep(scope(() => mel.#logPower(start).max()));
        mel.#loudest = Math.max(mel.#loudest, await loudest.item().finally(() => loudest.dispose()));
        signal?.throwIfAborted();
      }
      return mel;
    } catch (error) {
      mel.dispose();
      throw error;
    }
  }

  private constructor(samples: Float32Array, settings: MelSettings, device: Device) {
    this.frames = Math.max(Math.floor(samples.length / settings.hop), settings.windowFrames);
    this.#samples = samples;
    this.#settings = settings;
    [this.#hann, this.#filters] = this.#constants.run(() =>
      scope(() => [hannWindow(settings.frameSize, device), melFilters(settings, device)]),
    );
  }

  /** float32 `[1, mels, windowFrames]` from the frame `start` on, with zeros after the last frame. */
  window(start: number): Tensor {
    return scope(() => {
      const logs = this.#logPower(start).maximum(this.#loudest - DYNAMIC_RANGE);
      const scaled = logs.add(4).div(4);
      return scaled
        .pad([
          [0, 0],
          [0, this.#settings.windowFrames - scaled.shape[1]],
        ])
        .unsqueeze(0);
    });
  }

  /** How many frames of the window from the frame `start` on have some of the recording, and are not filled up. */
  framesHeard(start: number): number {
    const { hop, windowFrames } = this.#settings;
    return Math.min(windowFrames, Math.min(this.frames, Math.ceil(this.#samples.length / hop)) - start);
  }

  /** Whether there is no sound at all in the window from the frame `start` on. */
  isSilent(start: number): boolean {
    const { hop, windowFrames } = this.#settings;
    const samples = this.#samples.subarray(start * hop, (start + windowFrames) * hop);
    return samples.every((sample) => Math.abs(sample - samples[0]) <= SILENCE);
  }

  dispose(): void {
    this.#constants.dispose();
  }

  /** `[mels, frames]`, for at most a window. */
  #logPower(start: number): Tensor {
    const { frameSize, hop, windowFrames } = this.#settings;
    const frames = Math.min(windowFrames, this.frames - start);
    const excerpt = this.#excerpt(start * hop - Math.floor(frameSize / 2), (frames - 1) * hop + frameSize);
    const sound = tensor(excerpt, { device: this.#hann.device });
    const { re, im } = stft(sound, { nFft: frameSize, hopLength: hop, window: this.#hann, center: false });
    return this.#filters.matmul(re.square().add(im.square())).maximum(1e-10).log().mul(Math.LOG10E);
  }

  /** Frames are centred on their time, so the first and the last reach past the ends, where the sound is mirrored. */
  #excerpt(first: number, length: number): Float32Array {
    const samples = this.#samples;
    const last = Math.max(samples.length, this.frames * this.#settings.hop) - 1;
    return new Float32Array(length).map((_, i) => samples[last - Math.abs(last - Math.abs(first + i))] ?? 0);
  }
}

function hannWindow(frameSize: number, device: Device): Tensor {
  const weights = new Float32Array(frameSize).map((_, time) => Math.sin((Math.PI * time) / frameSize) ** 2);
  return tensor(weights, { device });
}

/** `[mels, bins]`: triangles of equal area, evenly spaced on Slaney's scale, which is linear up to 1 kHz, or mel 15. */
function melFilters({ mels, frameSize, sampleRate }: MelSettings, device: Device): Tensor {
  const melsPerLog = 27 / Math.log(6.4);
  const highest = 15 + Math.log(HIGHEST_FREQUENCY / 1000) * melsPerLog;
  const corners = Array.from({ length: mels + 2 }, (_, corner) => {
    const mel = (highest * corner) / (mels + 1);
    return 1000 * (mel < 15 ? mel / 15 : Math.exp((mel - 15) / melsPerLog));
  });
  const bins = Math.floor(frameSize / 2) + 1;
  const filters = new Float32Array(mels * bins).map((_, i) => {
    const mel = Math.floor(i / bins);
    const [low, peak, high] = corners.slice(mel, mel + 3);
    const frequency = ((i % bins) * sampleRate) / 2 / (bins - 1);
    const height = Math.min((frequency - low) / (peak - low), (high - frequency) / (high - peak));
    return (2 * Math.max(0, height)) / (high - low);
  });
  return tensor(filters, { shape: [mels, bins], device });
}
