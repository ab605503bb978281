import { Config } from '../../model/config.js';
import { bare, findName } from './languages.js';

/** What a multilingual model is asked to do. It translates into English. */
export type Task = 'transcribe' | 'translate';

/** The tokens that steer a speech model. Ids below `end` are text, and those above `noTimestamps` are times. */
export interface SpecialTokens {
  readonly start: number;
  readonly end: number;
  readonly noTimestamps: number;
  /** What the model predicts after `start` when nobody speaks. */
  readonly noSpeech: number;
  /** Comes before a prompt, which the model takes for the text of the window before. */
  readonly previous: number;
  /** By code, such as `'fr'`. An English-only model has none, and no `tasks`. */
  readonly languages: ReadonlyMap<string, number>;
  readonly tasks: ReadonlyMap<string, number>;
  /** Never chosen. */
  readonly suppressed: readonly number[];
  /** Never chosen as a window's first token. */
  readonly suppressedAtStart: readonly number[];
  /** How many steps into its window the first time may be. */
  readonly latestFirstTime: number;
  /** What a fine-tuned model asks for where the caller does not. */
  readonly defaults: {
    readonly language?: string;
    readonly task: string;
    readonly timestamps: boolean;
    readonly noSpeechThreshold: number;
    readonly logprobThreshold: number;
    readonly compressionRatioThreshold: number;
  };
}

/** Each of these would make transformers choose other tokens than we do, at any value but this one. */
const NEUTRAL = { num_beams: 1, repetition_penalty: 1, guidance_scale: 1 };
const UNSUPPORTED = [
  ...['condition_on_prev_tokens', 'no_repeat_ngram_size'],
  ...['bad_words_ids', 'sequence_bias', 'min_length', 'min_new_tokens', 'forced_bos_token_id', 'forced_eos_token_id'],
];

/** Reads `generation_config.json`. `source` is what messages call the model. */
export function readSpecialTokens(json: Record<string, unknown>, source: string, vocabSize: number): SpecialTokens {
  const config = new Config(json, `generation_config.json of ${source}`);
  config.requireOff(...UNSUPPORTED);
  for (const [key, neutral] of Object.entries(NEUTRAL)) {
    if (config.number(key, neutral) !== neutral) config.refuse(key, `only ${neutral} is supported`);
  }

  const isId = (value: unknown) => Number.isInteger(value) && (value as number) >= 0 && (value as number) < vocabSize;
  const id = (key: string) => {
    const ids = config.ids(key);
    return ids?.length === 1 && isId(ids[0]) ? ids[0] : config.refuse(key, `it must be a token id below ${vocabSize}`);
  };
  const multilingual = config.flag('is_multilingual', Boolean(json.lang_to_id));
  const table = (key: string) => {
    if (!multilingual) return new Map<string, number>();
    const entries = Object.entries(json[key] ?? {});
    const valid = entries.length > 0 && entries.every(([, value]) => isId(value));
    if (!valid) config.refuse(key, `a multilingual model needs names here, with token ids below ${vocabSize}`);
    return new Map<string, number>(entries.map(([name, value]) => [bare(name), value]));
  };
  const [languages, tasks] = [table('lang_to_id'), table('task_to_id')];
  const noTimestamps = id('no_timestamps_token_id');

  // Older checkpoints name their language and task by forcing the prompt's tokens, as [position, id].
  const forced = [json.forced_decoder_ids ?? []].flat().map((pair) => Object(pair)[1]);
  const known = [null, noTimestamps, ...languages.values(), ...tasks.values()];
  if (!forced.every((token) => known.includes(token))) {
    config.refuse('forced_decoder_ids', 'only a language, a task and no timestamps can be forced');
  }
  const preset = (key: string, tokens: Map<string, number>) => {
    const names = [...tokens.keys()];
    if (!config.isOn(key)) return names.find((name) => forced.includes(tokens.get(name)));
    return findName(config.text(key, ''), names) ?? config.refuse(key, `the model knows only ${names.join(', ')}`);
  };
  const threshold = (key: string, fallback: number) => {
    const value = json[key] ?? fallback;
    return typeof value === 'number' ? value : config.refuse(key, 'it must be a number');
  };

  return {
    start: id('decoder_start_token_id'),
    end: id('eos_token_id'),
    noTimestamps,
    // Every Whisper vocabulary has these two just before that one.
    noSpeech: noTimestamps - 1,
    previous: config.has('prev_sot_token_id') ? id('prev_sot_token_id') : noTimestamps - 2,
    languages,
    tasks,
    suppressed: config.ids('suppress_tokens') ?? [],
    suppressedAtStart: config.ids('begin_suppress_tokens') ?? [],
    latestFirstTime: config.number('max_initial_timestamp_index', vocabSize),
    defaults: {
      language: multilingual ? preset('language', languages) : 'en',
      task: (multilingual && preset('task', tasks)) || 'transcribe',
      timestamps: config.flag('return_timestamps', false),
      noSpeechThreshold: threshold('no_speech_threshold', 0.6),
      logprobThreshold: threshold('logprob_threshold', -1),
      // transformers suggests 1.35, which plain text in scripts such as Devanagari exceeds.
      compressionRatioThreshold: threshold('compression_ratio_threshold', 2.4),
    },
  };
}
