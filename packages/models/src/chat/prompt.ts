import type { ChatTokenizer, EncodeOptions } from '../text/tokenizer.js';

/** As in transformers, a text without tokens starts from the token that begins all texts. */
export function encodePrompt(tokenizer: ChatTokenizer, text: string, options: EncodeOptions): number[] {
  const ids = tokenizer.encode(text, options);
  const { bos } = tokenizer.specialIds;
  return ids.length === 0 && bos !== undefined ? [bos] : ids;
}
