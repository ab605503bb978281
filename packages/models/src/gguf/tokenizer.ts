import { FormatError } from '@tensorloom/core';
import type { GgufFile } from '@tensorloom/io';
import type { Config } from '../model/config.js';
import { sectionOf } from './config.js';
import { WORD_RULES } from './word-rules.js';

// A GGUF file's tokenizer, as tokenizer.json and tokenizer_config.json would have it. It splits a text as llama.cpp does.

type Definition = Record<string, unknown>;

const TYPES = { normal: 1, unknown: 2, control: 3, userDefined: 4 };
/** SentencePiece's spelling of a space. */
const SPACE = '▁';
/** A file names one end of a text or of a turn, and its model may write any of these. */
const ENDS = ['<|eot_id|>', '<|eom_id|>', '<|end_of_text|>', '<|im_end|>', '<|endoftext|>', '<|end|>', '<end_of_turn>'];

const isText = (item: unknown) => typeof item === 'string';
const isNumber = (item: unknown) => typeof item === 'number';

function listOf<Item>(file: GgufFile, key: string, isItem: (item: unknown) => item is Item, length?: number): Item[] {
  const list: unknown = file.metadata[`tokenizer.ggml.${key}`];
  if (Array.isArray(list) && list.every(isItem) && list.length === (length ?? list.length)) return list;
  const wanted = length === undefined ? 'a list of strings' : `a list with a number for each of the ${length} tokens`;
  throw new FormatError(`${file.name}: tokenizer.ggml.${key} must be ${wanted}`);
}

/** The token whose id a setting gives, if it is there. */
function tokenOf(settings: Config, tokens: readonly string[], role: string): string | undefined {
  const [id] = settings.ids(`${role}_token_id`) ?? [];
  if (id === undefined) return undefined;
  return tokens[id] ?? settings.refuse(`${role}_token_id`, `there are only ${tokens.length} tokens`);
}

export function stopTokensOf(file: GgufFile): number[] {
  const settings = sectionOf(file, 'tokenizer.ggml');
  const named = ['eos', 'eot', 'eom'].flatMap((role) => settings.ids(`${role}_token_id`) ?? []);
  const tokens = settings.has('tokens') ? listOf(file, 'tokens', isText) : [];
  return [...new Set([...named, ...ENDS.map((end) => tokens.indexOf(end)).filter((id) => id >= 0)])];
}

export function tokenizerSettingsOf(file: GgufFile): Definition {
  const settings = sectionOf(file, 'tokenizer.ggml');
  const tokens = listOf(file, 'tokens', isText);
  const roles = { bos_token: 'bos', eos_token: 'eos', unk_token: 'unknown', pad_token: 'padding' };
  return {
    tokenizer_class: 'PreTrainedTokenizerFast',
    chat_template: file.metadata['tokenizer.chat_template'],
    ...Object.fromEntries(Object.entries(roles).map(([name, role]) => [name, tokenOf(settings, tokens, role)])),
  };
}

interface Vocabulary {
  readonly tokens: readonly string[];
  readonly types: readonly number[];
  readonly ids: ReadonlyMap<string, number>;
}

/** The steps of a kind of tokenizer, the settings of its BPE model, and whether a text usually starts with a token for that. */
type Kind = (
  file: GgufFile,
  settings: Config,
  vocabulary: Vocabulary,
) => { steps: Definition; model: Definition; addsBos: boolean };

const byteLevel: Kind = (file, settings, { ids }) => {
  const { patterns, wholeWords = false, addsBos = false } = settings.choice('pre', WORD_RULES);
  const splits = patterns.map((Regex) => ({ type: 'Split', pattern: { Regex }, behavior: 'Isolated', invert: false }));
  const bytes = { type: 'ByteLevel', add_prefix_space: false, use_regex: false };
  // llama.cpp lets a file list merges of tokens that it lacks.
  const merges = listOf(file, 'merges', isText)
    .map((merge) => merge.split(' '))
    .filter(([left, right]) => ids.has(left) && ids.has(right) && ids.has(left + right));
  return {
    steps: { normalizer: null, pre_tokenizer: { type: 'Sequence', pretokenizers: [...splits, bytes] }, decoder: bytes },
    model: { merges, ignore_merges: wholeWords },
    addsBos,
  };
};

const sentencePiece: Kind = (file, settings, vocabulary) => {
  const { tokens, types } = vocabulary;
  const addsSpace = settings.flag('add_space_prefix', true);
  const replace = (from: string, content: string) => ({ type: 'Replace', pattern: { String: from }, content });
  const normalizers = [...(addsSpace ? [{ type: 'Prepend', prepend: SPACE }] : []), replace(' ', SPACE)];
  const strip = addsSpace ? [{ type: 'Strip', content: ' ', start: 1, stop: 0 }] : [];
  const decoders = [replace(SPACE, ' '), { type: 'ByteFallback' }, { type: 'Fuse' }, ...strip];
  const merges = mergesOf(vocabulary, listOf(file, 'scores', isNumber, tokens.length));
  return {
    steps: {
      normalizer: { type: 'Sequence', normalizers },
      pre_tokenizer: null,
      decoder: { type: 'Sequence', decoders },
    },
    model: { merges, byte_fallback: true, unk_token: tokens[types.indexOf(TYPES.unknown)] ?? null },
    addsBos: true,
  };
};

/** SentencePiece joins first the two neighbours that make the piece with the highest score. */
function mergesOf({ tokens, types, ids }: Vocabulary, scores: readonly number[]): [string, string][] {
  const pieces = [...tokens.keys()].filter((id) => types[id] === TYPES.normal).sort((a, b) => scores[b] - scores[a]);
  const merges: [string, string][] = [];
  for (const id of pieces) {
    const piece = tokens[id];
    for (let cut = piece.length - 1; cut > 0; cut--) {
      const [left, right] = [piece.slice(0, cut), piece.slice(cut)];
      if (ids.has(left) && ids.has(right)) merges.push([left, right]);
    }
  }
  return merges;
}

export function tokenizerOf(file: GgufFile): Definition {
  const settings = sectionOf(file, 'tokenizer.ggml');
  const kind = settings.choice('model', { gpt2: byteLevel, llama: sentencePiece });
  const tokens = listOf(file, 'tokens', isText);
  const types = settings.has('token_type')
    ? listOf(file, 'token_type', isNumber, tokens.length)
    : tokens.map(() => TYPES.normal);
  const ids = new Map(tokens.map((token, id) => [token, id]));
  const { steps, model, addsBos } = kind(file, settings, { tokens, types, ids });

  // No file records that Phi-3's added tokens take the spaces after them.
  const isPhi3 = /phi-?3/i.test(sectionOf(file, 'general').text('name', ''));
  const added = tokens.flatMap((content, id) => {
    const isAdded = [TYPES.unknown, TYPES.control, TYPES.userDefined].includes(types[id]);
    if (!content || !(isAdded || ENDS.includes(content))) return [];
    const special = types[id] !== TYPES.userDefined || ENDS.includes(content);
    const rstrip = isPhi3 && !['<unk>', '<s>', '<|endoftext|>'].includes(content);
    return [{ id, content, special, rstrip, lstrip: false, normalized: false }];
  });
  const around = (role: string, usually: boolean) => {
    const token = settings.flag(`add_${role}_token`, usually) ? tokenOf(settings, tokens, role) : undefined;
    return token === undefined ? [] : [{ SpecialToken: { id: token, type_id: 0 } }];
  };
  const [single, second] = ['A', 'B'].map((id) => [
    ...around('bos', addsBos),
    { Sequence: { id, type_id: 0 } },
    ...around('eos', false),
  ]);
  return {
    ...steps,
    added_tokens: added,
    model: { type: 'BPE', vocab: Object.fromEntries(ids), ...model },
    post_processor: { type: 'TemplateProcessing', single, pair: [...single, ...second] },
  };
}
