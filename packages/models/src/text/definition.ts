import type { Config } from '../model/config.js';

// What the tokenizers library must be given to split a text as Python's does.

/** `tokenizer.json`, or one of its steps. */
type Definition = Record<string, unknown>;

/** transformers takes the definition of these classes as it is, and builds part of any other's from its settings. */
const PLAIN_CLASSES = /^(PreTrainedTokenizer(Fast)?|TokenizersBackend)$/;

/** The fields of BERT's normalizer, by the settings that override them. */
const BERT_FIELDS = {
  do_lower_case: 'lowercase',
  strip_accents: 'strip_accents',
  tokenize_chinese_chars: 'handle_chinese_chars',
};

/** The library would act on these, where Python's leaves all to the definition's normalizer. */
export const IGNORED_SETTINGS = { remove_space: false, do_lowercase_and_remove_accent: false };

/** The definition as `tokenizer_config.json` amends it. */
export function applySettings(definition: Definition, settings: Config): Definition {
  settings.requireOff('split_special_tokens');
  const isPlain = PLAIN_CLASSES.test(settings.text('tokenizer_class', ''));
  const override = (step: unknown, type: string, fields: Record<string, string>) => {
    if (isPlain || Object(step).type !== type) return step;
    const given = Object.entries(fields).filter(([key]) => settings.has(key));
    return { ...Object(step), ...Object.fromEntries(given.map(([key, field]) => [field, settings.flag(key, false)])) };
  };
  const preTokenizer = override(definition.pre_tokenizer, 'ByteLevel', { add_prefix_space: 'add_prefix_space' });
  return {
    ...definition,
    normalizer: override(definition.normalizer, 'BertNormalizer', BERT_FIELDS),
    pre_tokenizer: forAllScripts(preTokenizer),
    added_tokens: withListedTokens(definition, settings.section('added_tokens_decoder')),
  };
}

/** The added tokens, and those that only the settings list, by id. */
function withListedTokens({ added_tokens: added, model }: Definition, listed: Config): unknown {
  if (!Array.isArray(added)) return added;
  const known = new Set(added.map((token) => token?.content));
  const missing = listed.keys().filter((id) => !known.has(listed.section(id).text('content', '')));
  if (missing.length === 0) return added;

  // A unigram model lists its tokens with their scores, and the others map them to ids.
  const vocab = Object.entries(Object(model).vocab ?? {});
  const ids = new Map(vocab.map(([key, value]) => (Array.isArray(value) ? [value[0], Number(key)] : [key, value])));
  const taken = new Set([...ids.values(), ...added.map((token) => token?.id)]);
  const tokens = missing.map((key) => {
    const token = listed.section(key);
    const [content, special] = [token.text('content', ''), token.flag('special', false)];
    if (!/^\d+$/.test(key) || content === '') listed.refuse(key, 'each entry must be an id and a token');
    if (!ids.has(content) && taken.has(Number(key)))
      listed.refuse(key, 'tokenizer.json gives that id to another token');
    const id = ids.get(content) ?? Number(key);
    const [lstrip, rstrip] = [token.flag('lstrip', false), token.flag('rstrip', false)];
    return { id, content, special, lstrip, rstrip, normalized: token.flag('normalized', !special) };
  });
  return [...added, ...tokens];
}

const WORD = String.raw`\p{Alphabetic}\p{M}\p{Nd}\p{Pc}\u200c\u200d`;

/** The library's `Whitespace` and `Digits` know only ASCII's letters and digits, so they are spelled as patterns. */
function forAllScripts(preTokenizer: unknown): unknown {
  const { type, pretokenizers: steps, individual_digits: singly } = Object(preTokenizer);
  if (type === 'Sequence' && Array.isArray(steps)) return { type, pretokenizers: steps.map(forAllScripts) };
  if (type === 'Whitespace') return matchesOf(String.raw`[${WORD}]+|[^${WORD}\s]+`);
  if (type === 'Digits') return matchesOf(String.raw`[^\p{N}]+|\p{N}${singly ? '' : '+'}`);
  return preTokenizer;
}

function matchesOf(pattern: string): Definition {
  return { type: 'Split', pattern: { Regex: pattern }, behavior: 'Removed', invert: true };
}

/** The ideographs beyond U+FFFF that BERT takes as words of their own. */
const RARE_IDEOGRAPHS = /[\u{20000}-\u{2A6DF}\u{2A700}-\u{2B81F}\u{2B920}-\u{2CEAF}\u{2F800}-\u{2FA1F}]/gu;

/** Does first what the library's normalizers do otherwise than Python's: they miss those, and lower a final Σ to ς. */
export function prepareText(text: string, normalizer: unknown): string {
  const { type, normalizers: steps, handle_chinese_chars: splitsIdeographs, lowercase } = Object(normalizer);
  if (type === 'Sequence' && Array.isArray(steps)) return steps.reduce(prepareText, text);
  const isBert = type === 'BertNormalizer';
  const spaced = isBert && splitsIdeographs ? text.replace(RARE_IDEOGRAPHS, ' $& ') : text;
  return type === 'Lowercase' || (isBert && lowercase) ? spaced.replaceAll('Σ', 'σ') : spaced;
}
