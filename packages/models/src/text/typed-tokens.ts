import type { Tokenizer } from '@huggingface/tokenizers';
import { ArgumentError } from '@tensorloom/core';

/** Unicode keeps these 32 for a program's own use, and no normalizer changes them. */
const MARKS = Array.from({ length: 32 }, (_, i) => String.fromCharCode(0xfdd0 + i));

/**
 * Gives the function that encodes a conversation whose messages stay text, though they spell special tokens. A mark inside
 * each such spelling goes through the template and hides it from the search for added tokens, and is then taken out.
 */
export function chatEncoder(tokenizer: Tokenizer, encode: (text: string) => number[]) {
  const specials = [...tokenizer.get_added_tokens_decoder().values()].flatMap(({ special, content }) =>
    special && [...content].length > 1 ? [content] : [],
  );
  const spellings = specials.map((token) => token.replace(/[$()*+./?[\\\]^{|}]/g, '\\$&')).join('|');
  const firstLetters = new RegExp(`(?=${spellings || '(?!)'}).`, 'gsu');

  return <Messages>(messages: Messages, render: (messages: Messages) => string): number[] => {
    const plain = render(messages);
    const mark = MARKS.find((each) => !plain.includes(each));
    let isMarked = false;
    const marked = mapStrings(messages, (text) =>
      text.replace(firstLetters, (letter) => {
        if (!mark) throw new ArgumentError('encodeChat: the messages hold all noncharacters from U+FDD0 to U+FDEF');
        isMarked = true;
        return letter + mark;
      }),
    );
    if (!isMarked || !mark) return encode(plain);

    // A vocabulary may have a special token among its pieces, and then the word has to be cut inside it.
    const keepAsText = (word: string) =>
      tokenizer.model?.([word]).some((token: string) => specials.includes(token) && word.includes(token))
        ? word.replace(firstLetters, `$&${mark}`).split(mark)
        : [word];
    const preTokenizer = tokenizer.pre_tokenizer;
    const unmarking = (section: string, options: unknown) => {
      const text = section.replaceAll(mark, '');
      const words: string[] = preTokenizer ? preTokenizer(text, options) : [text];
      return text === section ? words : words.flatMap(keepAsText);
    };
    Object.assign(tokenizer, { pre_tokenizer: unmarking });
    try {
      return encode(render(marked as Messages));
    } finally {
      tokenizer.pre_tokenizer = preTokenizer;
    }
  };
}

/** A copy with each string changed, at any depth and in keys too, since a template may print a tool call as JSON. */
function mapStrings(value: unknown, change: (text: string) => string): unknown {
  if (typeof value === 'string') return change(value);
  if (Array.isArray(value)) return value.map((item) => mapStrings(item, change));
  if (typeof value !== 'object' || value === null) return value;
  return Object.fromEntries(Object.entries(value).map(([key, item]) => [change(key), mapStrings(item, change)]));
}
