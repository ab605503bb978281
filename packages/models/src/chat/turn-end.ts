import type { ChatTokenizer } from '../text/tokenizer.js';

const known = /* @__PURE__ */ new WeakMap<ChatTokenizer, number[]>();

const SAMPLE = 'Sample reply';

/** The token that the template puts after an assistant's words, if it has one. Many folders do not list it as a stop token. */
export function turnEndOf(tokenizer: ChatTokenizer): number[] {
  const ids = known.get(tokenizer) ?? find(tokenizer);
  known.set(tokenizer, ids);
  return ids;
}

function find(tokenizer: ChatTokenizer): number[] {
  const user = { role: 'user', content: 'a' };
  let rest: string;
  try {
    const text = tokenizer.applyChatTemplate([user, { role: 'assistant', content: SAMPLE }, user]);
    rest = text.split(SAMPLE)[1]?.trimStart() ?? '';
  } catch {
    // A template that takes only one turn never writes the end of a reply.
    return [];
  }
  const [id] = tokenizer.encode(rest, { addSpecialTokens: false });
  // Some folders do not call their template's tokens special. A word such as "User" is no such token.
  const isMarkup = tokenizer.specialIds.all.includes(id) || /^<.+>$/.test(tokenizer.tokenOf(id) ?? '');
  return isMarkup ? [id] : [];
}
