import { ArgumentError } from '@tensorloom/core';
import { checkRules, describe, oneOf, RULES, type Rule } from '@tensorloom/core/toolkit';
import { findName, type Task } from './special-tokens.js';
import type { SpeechModel } from './speech-model.js';

/** A word, with the punctuation that belongs to it. Times are seconds from the start of the recording. */
export interface Word {
  /** It keeps any space before it, so the words joined as they are spell their segment. */
  text: string;
  start: number;
  end: number;
}

/** An utterance. Times are seconds from the start of the recording. */
export interface Segment {
  start: number;
  end: number;
  /** It keeps any space before its first word, so the segments joined as they are spell the transcript. */
  text: string;
  /** The ids of the text. */
  tokens: number[];
  /** Only with `timestamps: 'word'`. */
  words?: Word[];
}

/** Options of {@link transcribe}. */
export interface TranscribeOptions {
  /** What is spoken: a code such as `'fr'`, or an English name. Default: detected in the first window with sound. */
  language?: string;
  /** `'translate'` gives English. Default: `'transcribe'`. */
  task?: Task;
  /**
   * Whether audio that fits in one window is cut into timed segments too, as longer audio always is. `'word'` also times each
   * word. Default: `false`.
   */
  timestamps?: boolean | 'word';
  /** Text that each window is told came before it. It suggests names, spellings and a style, and is not in the result. */
  prompt?: string;
  /** The most tokens for each window, times included. Default: as many as fit in the decoder's context. */
  maxTokens?: number;
  /** A window is decoded at each in turn, until its text passes the thresholds. Default: `[0, 0.2, 0.4, 0.6, 0.8, 1]`. */
  temperature?: number | readonly number[];
  /** Seeds the tries above a temperature of 0. Default: 0, so a recording gives the same text each time. */
  seed?: number;
  /** A window is silent if its probability of no speech is above this, and its text fails `logprobThreshold`. Default: 0.6. */
  noSpeechThreshold?: number | false;
  /** A text fails if the mean log-probability of its tokens is below this. Default: -1. */
  logprobThreshold?: number | false;
  /** A text fails as repetitive if zlib shrinks its token ids by more than this factor. Default: 2.4. */
  compressionRatioThreshold?: number | false;
  /** Gets each segment as soon as its window is done, and so never text that another try replaces. */
  onSegment?: (segment: Segment) => void;
  /** Gets the seconds of audio that are done, and their total, after each window. */
  onProgress?: (progress: { done: number; total: number }) => void;
  /** Ends the work by throwing the signal's reason. */
  signal?: AbortSignal;
}

export function requireSpeechModel(caller: string, model: SpeechModel): void {
  if (typeof model?.listen === 'function') return;
  const expected = "a speech model, such as `await loadModel('openai/whisper-tiny')` gives";
  throw new ArgumentError(`${caller}: expected ${expected}, not ${describe(model)}`);
}

const CALLBACK: Rule = ['a function', (value) => typeof value === 'function'];

/** Checks the options, and fills them in from the model's own. A `language` that stays open is to be detected. */
export function readOptions({ specialTokens }: SpeechModel, options: TranscribeOptions) {
  const { languages, tasks, defaults } = specialTokens;
  const englishOnly = languages.size === 0;
  const codes = englishOnly ? ['en'] : [...languages.keys()].sort();
  checkRules('transcribe', options, {
    language: [
      englishOnly ? 'en for an English-only model' : `one of ${codes.join(', ')}`,
      (value) => typeof value === 'string' && findName(value, codes) !== undefined,
    ],
    task: englishOnly
      ? ['transcribe for an English-only model', (value) => value === 'transcribe']
      : oneOf([...tasks.keys()]),
    timestamps: RULES.flag,
    onSegment: CALLBACK,
    onProgress: CALLBACK,
    signal: RULES.signal,
  });
  const { language = defaults.language, task = defaults.task, timestamps = defaults.timestamps } = options;
  return { ...options, language: language && findName(language, codes), task, timestamps };
}
