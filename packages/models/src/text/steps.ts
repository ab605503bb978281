import type { Tokenizer } from '@huggingface/tokenizers';
import { precompiledNormalizer } from './precompiled.js';

// The library's steps that work otherwise than Python's, and that no definition can put right, are mended in place.

/** What is used here of one of the library's normalizers, pre-tokenizers or decoders. */
interface Step {
  normalizers?: (Step | null)[];
  tokenizers?: (Step | null)[];
  decoders?: (Step | null)[];
  pattern?: RegExp | null;
  text_decoder?: unknown;
  normalize(text: string): string;
  pre_tokenize_text(text: string): string[];
}

const BEHAVIORS = ['Removed', 'Isolated', 'MergedWithPrevious', 'MergedWithNext', 'Contiguous'];
const PUNCTUATION = /[\p{P}!-/:-@[-`{-~]/gu;
/** JavaScript's `\s` and `trim` take U+FEFF for a space and U+0085 for none. Python goes by Unicode, which has it the other way. */
const SPACE = String.raw`\p{White_Space}`;

export function mendSteps(tokenizer: Tokenizer, definition: Record<string, unknown>): void {
  mendNormalizer(tokenizer.normalizer as unknown as Step | null, definition.normalizer);
  mendPreTokenizer(tokenizer.pre_tokenizer as unknown as Step | null, definition.pre_tokenizer);
  mendDecoder(tokenizer.decoder as unknown as Step | null);
}

/** A run of byte tokens may start anywhere in a text, so a U+FEFF at its start is no byte order mark. */
function mendDecoder(step: Step | null): void {
  step?.decoders?.forEach(mendDecoder);
  if (step?.text_decoder) step.text_decoder = new TextDecoder('utf-8', { ignoreBOM: true });
}

function mendNormalizer(step: Step | null, definition: unknown): void {
  if (!step) return;
  const { type, normalizers, precompiled_charsmap: table, strip_left: left, strip_right: right } = Object(definition);
  for (const [index, part] of step.normalizers?.entries() ?? []) mendNormalizer(part, normalizers[index]);
  if (type === 'Precompiled') step.normalize = table ? precompiledNormalizer(table) : (text) => text;
  if (type === 'Strip') {
    const ends = new RegExp([left && `^${SPACE}+`, right && `(?<!${SPACE})${SPACE}+$`].filter(Boolean).join('|'), 'gu');
    step.normalize = (text) => text.replace(ends, '');
  }
}

function mendPreTokenizer(step: Step | null, definition: unknown): void {
  if (!step) return;
  const { type, pretokenizers, behavior = 'Isolated', invert = false } = Object(definition);
  for (const [index, part] of step.tokenizers?.entries() ?? []) mendPreTokenizer(part, pretokenizers[index]);
  if (type === 'ByteLevel' && step.pattern) step.pattern = withUnicodeSpaces(step.pattern);
  if (type === 'WhitespaceSplit') step.pre_tokenize_text = (text) => text.match(/\P{White_Space}+/gu) ?? [];
  if (type === 'BertPreTokenizer' && step.pattern) {
    const pattern = withUnicodeSpaces(step.pattern);
    step.pre_tokenize_text = (text) => text.match(pattern) ?? [];
  }
  const pattern = type === 'Punctuation' ? PUNCTUATION : type === 'Split' && step.pattern;
  if (!pattern) return;
  if (!BEHAVIORS.includes(behavior)) throw new Error(`its ${type} step has the unknown behavior ${behavior}`);
  step.pre_tokenize_text = (text) => split(text, pattern, behavior, invert);
}

function withUnicodeSpaces({ source, flags }: RegExp): RegExp {
  return new RegExp(source.replaceAll('\\s', SPACE).replaceAll('\\S', String.raw`\P{White_Space}`), flags);
}

/** Cuts a text at the matches, which are its delimiters unless `invert` makes those of the stretches between them. */
function split(text: string, pattern: RegExp, behavior: string, invert: boolean): string[] {
  const pieces: string[] = [];
  let followsDelimiter: boolean | undefined;
  const add = (piece: string, isDelimiter: boolean) => {
    const isJoined =
      (behavior === 'MergedWithPrevious' && isDelimiter && followsDelimiter === false) ||
      (behavior === 'MergedWithNext' && !isDelimiter && followsDelimiter === true) ||
      (behavior === 'Contiguous' && isDelimiter === followsDelimiter);
    if (isJoined) pieces[pieces.length - 1] += piece;
    else if (behavior !== 'Removed' || !isDelimiter) pieces.push(piece);
    followsDelimiter = isDelimiter;
  };
  let end = 0;
  for (const { 0: match, index } of text.matchAll(pattern)) {
    if (index > end) add(text.slice(end, index), invert);
    add(match, !invert);
    end = index + match.length;
  }
  if (end < text.length) add(text.slice(end), invert);
  return pieces.filter((piece) => piece !== '');
}
