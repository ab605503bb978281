import { FormatError } from '@tensorloom/core';
import { Config } from '../model/config.js';
import { PLAIN_CLASSES, type TokenizerFiles } from './folder.js';
import type { Definition } from './steps/definition.js';
import { modelTypeOf } from './steps/models.js';
import { template } from './steps/post-processors.js';

// Each tokenizer class of transformers takes only the vocabulary from the folder, and builds its own steps around it.

interface TokenizerClass {
  readonly model: 'WordPiece' | 'BPE' | 'Unigram';
  /** The settings that hold unless the folder gives others. */
  readonly defaults: Definition;
  /** Without a `post_processor` among these, the folder's stays. */
  steps(settings: Config, stored: Definition): Definition;
}

/** A special token's setting is its text, or an object that holds it. */
function tokenIn(settings: Config, role: string): string {
  const value = settings.toJSON()[`${role}_token`];
  return String(Object(value).content ?? value ?? '');
}

const tokens = (byRole: Record<string, string>) =>
  Object.fromEntries(Object.entries(byRole).map(([role, token]) => [`${role}_token`, token]));

const END = '<|endoftext|>';
const ROBERTA_TOKENS = { bos: '<s>', eos: '</s>', unk: '<unk>', sep: '</s>', pad: '<pad>', cls: '<s>', mask: '<mask>' };
const QWEN2_WORDS = String.raw`(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+`;

/** The fields of BERT's normalizer, by the settings that decide them. */
const BERT_FIELDS = {
  do_lower_case: 'lowercase',
  strip_accents: 'strip_accents',
  tokenize_chinese_chars: 'handle_chinese_chars',
};

function fieldsFrom(settings: Config, fields: Record<string, string>): Definition {
  const given = Object.entries(fields).filter(([key]) => settings.has(key));
  return Object.fromEntries(given.map(([key, field]) => [field, settings.flag(key, false)]));
}

const wordPieceSteps = (settings: Config) => ({
  normalizer: { type: 'BertNormalizer', ...fieldsFrom(settings, BERT_FIELDS) },
  pre_tokenizer: { type: 'BertPreTokenizer' },
  model: { unk_token: tokenIn(settings, 'unk') },
  decoder: { type: 'WordPiece' },
});

const byteLevelSteps = (settings: Config) => ({
  pre_tokenizer: { type: 'ByteLevel', add_prefix_space: settings.flag('add_prefix_space', false) },
  decoder: { type: 'ByteLevel' },
});

function unigramSteps({ normalizer }: Definition, unk_id: number, add_prefix_space: boolean): Definition {
  const metaspace = { type: 'Metaspace', add_prefix_space };
  return {
    normalizer: [Object(normalizer).normalizers ?? normalizer].flat().find((step) => step?.type === 'Precompiled'),
    pre_tokenizer: { type: 'Sequence', pretokenizers: [{ type: 'WhitespaceSplit' }, metaspace] },
    model: { unk_id },
    decoder: metaspace,
  };
}

const replace = (from: string, content: string) => ({ type: 'Replace', pattern: { String: from }, content });

/** The decoder of SentencePiece's byte-pair models. */
function sentencePieceDecoder(stripsSpace: boolean): Definition {
  const strip = { type: 'Strip', content: ' ', start: stripsSpace ? 1 : 0 };
  return { type: 'Sequence', decoders: [replace('▁', ' '), { type: 'ByteFallback' }, { type: 'Fuse' }, strip] };
}

const around = (settings: Config, type: string) => ({
  type,
  cls: [tokenIn(settings, 'cls')],
  sep: [tokenIn(settings, 'sep')],
  trim_offsets: settings.flag('trim_offsets', true),
  add_prefix_space: settings.flag('add_prefix_space', false),
});

const BERT: TokenizerClass = {
  model: 'WordPiece',
  defaults: {
    ...tokens({ unk: '[UNK]', sep: '[SEP]', pad: '[PAD]', cls: '[CLS]', mask: '[MASK]' }),
    model_input_names: ['token_type_ids'],
  },
  steps: (settings) => ({ ...wordPieceSteps(settings), post_processor: around(settings, 'BertProcessing') }),
};

const ROBERTA: TokenizerClass = {
  model: 'BPE',
  defaults: tokens(ROBERTA_TOKENS),
  steps: (settings) => ({ ...byteLevelSteps(settings), post_processor: around(settings, 'RobertaProcessing') }),
};

/** By `tokenizer_class`, less its ending. */
const CLASSES: Record<string, TokenizerClass> = {
  Bart: ROBERTA,
  Bert: BERT,
  DistilBert: { ...BERT, defaults: { ...BERT.defaults, model_input_names: [] } },
  Electra: BERT,
  Gemma: {
    model: 'BPE',
    defaults: {
      ...tokens({ bos: '<bos>', eos: '<eos>', unk: '<unk>', pad: '<pad>', mask: '<mask>' }),
      padding_side: 'left',
    },
    steps: (settings) => ({
      normalizer: replace(' ', '▁'),
      model: { unk_token: tokenIn(settings, 'unk'), fuse_unk: true, byte_fallback: true },
      decoder: sentencePieceDecoder(false),
    }),
  },
  GPT2: { model: 'BPE', defaults: tokens({ bos: END, eos: END, unk: END }), steps: byteLevelSteps },
  Llama: {
    model: 'BPE',
    defaults: { ...tokens({ bos: '<s>', eos: '</s>', unk: '<unk>' }), padding_side: 'left' },
    steps(settings) {
      const addsSpace = settings.flag('add_prefix_space', true);
      const scheme = !addsSpace ? 'never' : settings.flag('legacy', false) ? 'always' : 'first';
      return {
        pre_tokenizer: { type: 'Metaspace', prepend_scheme: scheme, split: false },
        model: { byte_fallback: true },
        decoder: sentencePieceDecoder(addsSpace),
      };
    },
  },
  MPNet: {
    model: 'WordPiece',
    defaults: { ...tokens({ ...ROBERTA_TOKENS, unk: '[UNK]' }), mask_token: { content: '<mask>', lstrip: true } },
    steps: (settings) => ({ ...wordPieceSteps(settings), post_processor: around(settings, 'RobertaProcessing') }),
  },
  Qwen2: {
    model: 'BPE',
    defaults: tokens({ eos: END, unk: END, pad: END }),
    steps(settings) {
      const { pre_tokenizer: bytes, decoder } = byteLevelSteps(settings);
      const pretokenizers = [
        { type: 'Split', pattern: { Regex: QWEN2_WORDS } },
        { ...bytes, use_regex: false },
      ];
      return { normalizer: { type: 'NFC' }, pre_tokenizer: { type: 'Sequence', pretokenizers }, decoder };
    },
  },
  Roberta: ROBERTA,
  T5: {
    model: 'Unigram',
    defaults: tokens({ eos: '</s>', unk: '<unk>', pad: '<pad>' }),
    steps(settings, stored) {
      const eos = tokenIn(settings, 'eos');
      return { ...unigramSteps(stored, 2, true), post_processor: template(['$A', eos], ['$B', eos], 0) };
    },
  },
  Whisper: {
    model: 'BPE',
    defaults: tokens({ bos: END, eos: END, unk: END }),
    steps(settings, stored) {
      const times = settings.flag('predict_timestamps', false) ? '' : 'notimestamps';
      const names = ['startoftranscript', settings.text('language', ''), settings.text('task', ''), times];
      const single = [...names.filter(Boolean).map((name) => `<|${name}|>`), '$A', tokenIn(settings, 'eos')];
      return { ...byteLevelSteps(settings), post_processor: stored.post_processor ?? template(single, ['$B'], 1) };
    },
  },
  XLMRoberta: {
    model: 'Unigram',
    defaults: tokens(ROBERTA_TOKENS),
    steps(settings, stored) {
      const [bos, eos] = [tokenIn(settings, 'bos'), tokenIn(settings, 'eos')];
      const steps = unigramSteps(stored, 3, settings.flag('add_prefix_space', true));
      return { ...steps, post_processor: template([bos, '$A', eos], [eos, '$B', eos], 0) };
    },
  },
};

/** The class of each `model_type`, for folders that name none. */
const USUAL_CLASSES: Record<string, string> = {
  bart: 'Roberta',
  bert: 'Bert',
  distilbert: 'Bert',
  electra: 'Bert',
  gemma3: 'Gemma',
  gemma3_text: 'Gemma',
  gpt2: 'GPT2',
  mpnet: 'MPNet',
  qwen2: 'Qwen2',
  qwen3: 'Qwen2',
  qwen3_moe: 'Qwen2',
  roberta: 'Roberta',
  t5: 'T5',
  whisper: 'Whisper',
  'xlm-roberta': 'XLMRoberta',
};

/** transformers does not trust the class that the folders of these types name. */
const PLAIN_TYPES = ['mistral', 'modernbert', 'phi3'];

/** The class that `AutoTokenizer` picks, if it is one of ours and fits the vocabulary. */
function classOf({ settings, model, definition }: TokenizerFiles): TokenizerClass | 'plain' | undefined {
  const [named, type] = [settings.tokenizer_class ?? model.tokenizer_class, String(model.model_type)];
  if (PLAIN_CLASSES.test(String(named)) || PLAIN_TYPES.includes(type)) return 'plain';
  const name = named ? String(named).replace(/Tokenizer(Fast)?$/, '') : USUAL_CLASSES[type];
  if (name === 'Llama' && JSON.stringify([definition.pre_tokenizer, definition.decoder]).includes('"ByteLevel"')) {
    return 'plain';
  }
  return CLASSES[name]?.model === modelTypeOf(Object(definition.model)) ? CLASSES[name] : undefined;
}

/** A folder's definition and settings, as its class amends them. */
export function applyClass(files: TokenizerFiles): { definition: Definition; settings: Config; isRebuilt: boolean } {
  const { definition: stored, name, file } = files;
  const kind = classOf(files);
  const [padding, truncation] = [Object(stored.padding), Object(stored.truncation)];
  const settings = new Config(files.settings, `tokenizer_config.json of ${name}`)
    .withDefaults({
      pad_token: padding.pad_token,
      padding_side: padding.direction?.toLowerCase?.(),
      truncation_side: truncation.direction?.toLowerCase?.(),
    })
    .withDefaults(typeof kind === 'object' ? kind.defaults : {});
  settings.requireOff('split_special_tokens', 'fix_mistral_regex');

  const ends = (role: string) => (settings.flag(`add_${role}_token`, false) && tokenIn(settings, role)) || [];
  const wrapped = (text: string) => [ends('bos'), text, ends('eos')].flat();
  const setsEnds = settings.has('add_bos_token') || settings.has('add_eos_token');
  const post_processor = setsEnds ? template(wrapped('$A'), wrapped('$B'), 1) : stored.post_processor;

  if (typeof kind === 'object') {
    const steps = kind.steps(settings, stored);
    const { vocab, merges } = Object(stored.model);
    const model = { ...Object(steps.model), type: kind.model, vocab, merges };
    const definition = { added_tokens: stored.added_tokens, post_processor, ...steps, model };
    return { definition, settings, isRebuilt: true };
  }
  if (file !== 'tokenizer.json') {
    const fitting = Object.keys(CLASSES).filter((each) => CLASSES[each].model === Object(stored.model).type);
    const classes = fitting.map((each) => `${each}Tokenizer`).join(', ');
    throw new FormatError(
      `${name} has ${file} and no tokenizer.json, so its tokenizer_class, or the model_type in config.json, must be that of ${classes}`,
    );
  }
  // Most other classes build these two steps from the settings as well.
  const amend = (step: unknown, type: string, fields: Record<string, string>) =>
    kind !== 'plain' && Object(step).type === type ? { ...Object(step), ...fieldsFrom(settings, fields) } : step;
  const normalizer = amend(stored.normalizer, 'BertNormalizer', BERT_FIELDS);
  const pre_tokenizer = amend(stored.pre_tokenizer, 'ByteLevel', { add_prefix_space: 'add_prefix_space' });
  return { definition: { ...stored, normalizer, pre_tokenizer, post_processor }, settings, isRebuilt: false };
}
