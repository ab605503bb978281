import { ArgumentError } from '@tensorloom/core';
import { checkOptions, checkProgressOptions, describe } from '@tensorloom/core/backend';
import { findLanguage, type Task } from './special-tokens.js';
import type { SpeechModel } from './speech-model.js';

/** A stretch of speech. Times are seconds from the start of the recording. */
export interface Segment {
  start: number;
  end: number;
  /** It keeps any space before its first word, so the segments joined as they are spell the transcript. */
  text: string;
  /** The ids of the text. */
  tokens: number[];
}

/** Options of {@link transcribe}. */
export interface TranscribeOptions {
  /** What is spoken: a code such as `'fr'`, or an English name. Default: detected in the first window with sound. */
  language?: string;
  /** `'translate'` gives English. Default: `'transcribe'`. */
  task?: Task;
  /** Whether audio that fits in one window is cut into timed segments too, as longer audio always is. Default: `false`. */
  timestamps?: boolean;
  /** Gets each segment as soon as its window is done. */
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

/** Checks the options, and fills them in from the model's own. A `language` that stays open is to be detected. */
export function readOptions({ specialTokens }: SpeechModel, options: TranscribeOptions) {
  checkOptions('transcribe', options, ['language', 'task', 'timestamps', 'onSegment', 'onProgress', 'signal']);
  checkProgressOptions('transcribe', options);
  const { languages, tasks, defaults } = specialTokens;
  const englishOnly = languages.size === 0;
  const { language = englishOnly ? 'en' : defaults.language, task = defaults.task } = options;
  const { timestamps = defaults.timestamps, onSegment } = options;
  const refuse = (name: string, expected: string, value: unknown) =>
    new ArgumentError(`transcribe: ${name} must be ${expected}, but is ${describe(value)}`);
  const oneOf = (names: string[]) =>
    englishOnly ? `'${names[0]}' for an English-only model` : `one of ${names.join(', ')}`;

  const codes = englishOnly ? ['en'] : [...languages.keys()].sort();
  const code = typeof language === 'string' ? findLanguage(language, codes) : undefined;
  if (language !== undefined && !code) throw refuse('language', oneOf(codes), language);
  const taskNames = englishOnly ? ['transcribe'] : [...tasks.keys()];
  if (!taskNames.includes(task)) throw refuse('task', oneOf(taskNames), task);
  if (typeof timestamps !== 'boolean') throw refuse('timestamps', 'true or false', timestamps);
  if (onSegment !== undefined && typeof onSegment !== 'function') throw refuse('onSegment', 'a function', onSegment);
  return { ...options, language: code, task, timestamps };
}
