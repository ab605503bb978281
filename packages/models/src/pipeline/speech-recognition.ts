import { oneOf, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { AudioSource } from '../tasks/speech/audio/load-audio.js';
import type { Segment } from '../tasks/speech/options.js';
import type { Task } from '../tasks/speech/special-tokens.js';
import type { SpeechModel } from '../tasks/speech/speech-model.js';
import { transcribe } from '../tasks/speech/transcribe.js';
import { CALL_RULES, type CallOptions, type OneOrMany, oneOrMany, type Parts, readOptions } from './call.js';
import { STREAMER, type Streamer } from './streamer.js';

/** A file, samples with their rate, or bare samples at the model's rate, which for Whisper is 16,000 a second. */
export type AudioInput = AudioSource | Float32Array | Float64Array;

/** Options of an `automatic-speech-recognition` pipeline. */
export interface SpeechRecognitionOptions extends CallOptions {
  /** A code or a name. Default: detected. */
  language?: string | null;
  /** `'translate'` gives English. Default: `'transcribe'`. */
  task?: Task | null;
  /** Adds `chunks`: the utterances, or with `'word'` the words. Default: `false`. */
  return_timestamps?: boolean | 'word';
  /** Text that suggests names, spellings and a style. */
  prompt?: string;
  /** The most tokens for each window of 30 seconds. */
  max_new_tokens?: number;
  /** One, or those at which a window is tried in turn. With 0 there are no retries. */
  temperature?: number | readonly number[];
  /** Gets the tokens of each utterance when its window is done. */
  streamer?: Streamer | null;
  /** Has no effect: a recording of any length is read whole, each window from where the last utterance ended. */
  chunk_length_s?: number;
  /** Has no effect, as `chunk_length_s`. */
  stride_length_s?: number | null;
  /** Has no effect: every chunk has an end. */
  force_full_sequences?: boolean;
  /** There is no beam search, so only 1 serves. */
  num_beams?: 1;
  /** Only `false` serves: `temperature` says when to sample. */
  do_sample?: false;
  /** Only 0 serves: all tokens take part. */
  top_k?: 0;
}

/** What was said in one recording. */
export interface RecognizedSpeech {
  /** As in Transformers.js, it keeps the space before its first word. */
  text: string;
  /** Only with `return_timestamps`. Times are seconds from the start of the recording. */
  chunks?: { timestamp: [start: number, end: number]; text: string }[];
}

/** Writes down what is said in each recording. */
export type SpeechRecognizer = <Audio extends AudioInput | readonly AudioInput[]>(
  audio: Audio,
  options?: SpeechRecognitionOptions,
) => Promise<OneOrMany<Audio, RecognizedSpeech>>;

export function create({ task: name, model, tokenizer }: Parts<SpeechModel>): SpeechRecognizer {
  const { sampleRate } = model.melSettings;
  const seconds: Rule = ['a number of seconds', (value) => typeof value === 'number' && value >= 0];
  const rules: Record<keyof SpeechRecognitionOptions, Rule> = {
    ...CALL_RULES,
    language: RULES.text,
    task: oneOf(['transcribe', 'translate']),
    return_timestamps: oneOf([true, false, 'word']),
    prompt: RULES.text,
    max_new_tokens: RULES.count,
    temperature: ['a number or a list of them', (value) => [value].flat().every(Number.isFinite)],
    streamer: STREAMER,
    chunk_length_s: seconds,
    stride_length_s: seconds,
    force_full_sequences: RULES.flag,
    num_beams: oneOf([1]),
    do_sample: oneOf([false]),
    top_k: oneOf([0]),
  };

  return (async (given: AudioInput | readonly AudioInput[], chosen?: SpeechRecognitionOptions) => {
    const options = readOptions(name, chosen, rules);
    const {
      language,
      task,
      prompt,
      temperature,
      return_timestamps: timestamps,
      streamer,
      signal,
      onProgress,
    } = options;
    const onSegment = ({ tokens }: Segment) => streamer?.put([tokens.map(BigInt)]);
    const how = {
      language,
      task,
      prompt,
      temperature,
      timestamps,
      maxTokens: options.max_new_tokens,
      onSegment,
      signal,
    };
    const inputs: AudioInput[] = Array.isArray(given) ? [...given] : [given];
    const results: RecognizedSpeech[] = [];
    for (const [index, input] of inputs.entries()) {
      const audio =
        input instanceof Float32Array || input instanceof Float64Array ? { samples: input, sampleRate } : input;
      // A streamer takes the first ids that it gets for a prompt.
      streamer?.put([[]]);
      const { segments, words } = await transcribe(model, tokenizer, audio, {
        ...how,
        onProgress: ({ done, total }) =>
          onProgress?.({ done: index + (total ? done / total : 1), total: inputs.length }),
      }).finally(() => streamer?.end());
      const text = tokenizer.decode(segments.flatMap(({ tokens }) => tokens));
      results.push(timestamps ? { text, chunks: (words ?? segments).map(chunkOf) } : { text });
    }
    return oneOrMany(given, results);
  }) as SpeechRecognizer;
}

function chunkOf({ start, end, text }: Pick<Segment, 'start' | 'end' | 'text'>) {
  return { timestamp: [start, end] as [number, number], text };
}
