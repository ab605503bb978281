import { ArgumentError, concat, keep, scope, type Tensor, tensor } from '@tensorloom/core';
import { describe, shareThread } from '@tensorloom/core/toolkit';
import { generate } from '../../generation/generate.js';
import type { LanguageModel } from '../../model/language-model.js';
import type { Tokenizer } from '../../text/tokenizer.js';
import { type AudioSource, loadAudio } from './audio.js';
import { LogMel } from './log-mel.js';
import { readOptions, requireSpeechModel, type Segment, type TranscribeOptions, type Word } from './options.js';
import { RuledDecoder } from './ruled-decoder.js';
import { splitWindow } from './segments.js';
import type { SpecialTokens } from './special-tokens.js';
import type { SpeechModel } from './speech-model.js';

/** What {@link transcribe} gives. */
export interface Transcript {
  text: string;
  /** The code of the spoken language, or `undefined` if none was given and there was no sound to tell it by. */
  language: string | undefined;
  segments: Segment[];
  /** Only with `timestamps: 'word'`. */
  words?: Word[];
}

/**
 * Writes down what is said in a recording of any length and rate. However it ends, all that it allocated is freed.
 *
 * @example
 * const model = await loadModel('openai/whisper-tiny', { kind: 'speech' });
 * const { text } = await transcribe(model, await loadTokenizer('openai/whisper-tiny'), 'interview.wav');
 */
export async function transcribe(
  model: SpeechModel,
  tokenizer: Tokenizer,
  audio: AudioSource,
  options: TranscribeOptions = {},
): Promise<Transcript> {
  requireSpeechModel('transcribe', model);
  if (typeof tokenizer?.decode !== 'function') {
    throw new ArgumentError(
      `transcribe: expected a tokenizer from \`await loadTokenizer(id)\`, not ${describe(tokenizer)}`,
    );
  }
  const { onSegment, onProgress, signal, ...request } = readOptions(model, options);
  const { melSettings, specialTokens: special } = model;
  const { sampleRate, hop, windowFrames } = melSettings;
  const { samples } = await loadAudio(audio, { sampleRate, signal });
  const secondsAt = (frame: number) => Math.min(frame * hop, samples.length) / sampleRate;

  const segments: Segment[] = [];
  const mel = await LogMel.of(samples, melSettings, model.device, signal);
  // Only the times tell where the next window must start.
  if (mel.frames > windowFrames) request.timestamps = true;
  try {
    for (let seek = 0; seek < mel.frames; ) {
      // Whisper makes words up when it hears nothing.
      const heard = mel.isSilent(seek) ? [] : await decodeWindow(model, mel, seek, request, signal);
      const frames = Math.min(windowFrames, mel.frames - seek);
      const { utterances, advance } = splitWindow(heard, special.noTimestamps + 1, frames);
      for (const utterance of utterances) {
        const tokens = utterance.tokens.filter((id) => id < special.end);
        if (tokens.length === 0) continue;
        const [start, end] = [secondsAt(seek + utterance.start), secondsAt(seek + utterance.end)];
        const segment = { start, end, text: tokenizer.decode(tokens), tokens };
        segments.push(segment);
        onSegment?.(segment);
      }
      seek += advance;
      const total = samples.length / sampleRate;
      onProgress?.({ done: seek < mel.frames ? secondsAt(seek) : total, total });
      // A silent window reads nothing from the device.
      await shareThread();
      signal?.throwIfAborted();
    }
  } finally {
    mel.dispose();
  }
  const text = tokenizer.decode(segments.flatMap(({ tokens }) => tokens)).trim();
  return { text, language: request.language, segments };
}

/**
 * The features that a speech model hears: float32 `[1, mels, frames]`, with 100 frames a second. Audio shorter than the
 * model's window is filled up with silence.
 */
export async function logMelSpectrogram(model: SpeechModel, audio: AudioSource): Promise<Tensor> {
  requireSpeechModel('logMelSpectrogram', model);
  const { sampleRate, windowFrames } = model.melSettings;
  const { samples } = await loadAudio(audio, { sampleRate });
  const mel = await LogMel.of(samples, model.melSettings, model.device);
  try {
    return scope(() => {
      const windows = Array.from({ length: Math.ceil(mel.frames / windowFrames) }, (_, i) =>
        mel.window(i * windowFrames),
      );
      return concat(windows, -1).slice(null, null, [0, mel.frames]);
    });
  } finally {
    mel.dispose();
  }
}

/** What the prompt asks for. The first window with sound settles an open `language`. */
interface Request {
  language: string | undefined;
  task: string;
  timestamps: boolean | 'word';
}

/** The likeliest tokens for the window that starts at the frame `seek`. */
async function decodeWindow(
  model: SpeechModel,
  mel: LogMel,
  seek: number,
  request: Request,
  signal: AbortSignal | undefined,
): Promise<number[]> {
  const { start, languages, tasks, noTimestamps } = model.specialTokens;
  const decoder = scope(() => model.listen(mel.window(seek)));
  let ruled: RuledDecoder | undefined;
  try {
    request.language ??= await detectLanguage(decoder, model.specialTokens);
    const { language, task, timestamps } = request;
    const parts = [start, languages.get(language), tasks.get(task), timestamps ? undefined : noTimestamps];
    const prompt = parts.filter((id) => id !== undefined);
    ruled = new RuledDecoder(decoder, model.specialTokens, prompt);
    const tokens = [];
    for await (const id of generate(ruled, prompt, { temperature: 0, signal })) tokens.push(id);
    return tokens;
  } finally {
    ruled?.dispose();
    decoder.dispose();
  }
}

/** The model names the language as its very first token. */
async function detectLanguage(decoder: LanguageModel, { start, languages }: SpecialTokens): Promise<string> {
  const likeliest = keep(
    scope(() => {
      const place = { dtype: 'int32', device: decoder.device } as const;
      const logits = decoder.forward(tensor([[start]], place));
      return logits.take(tensor([...languages.values()], place), -1).argMax();
    }),
  );
  return [...languages.keys()][await likeliest.item().finally(() => likeliest.dispose())];
}
