import type { ChatTokenizer } from '../text/tokenizer.js';

/** As in transformers, a text without tokens starts from the token that begins all texts. */
export function encodePrompt(tokenizer: ChatTokenizer, text: string, addSpecialTokens?: boolean): number[] {
  const ids = tokenizer.encode(text, { addSpecialTokens });
  const { bos } = tokenizer.specialIds;
  return ids.length === 0 && bos !== undefined ? [bos] : ids;
}
