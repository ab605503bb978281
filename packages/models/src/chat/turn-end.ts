import type { ChatTokenizer } from '../text/tokenizer.js';

const known = /* @__PURE__ */ new WeakMap<ChatTokenizer, number[]>();

const SAMPLE = 'Sample reply';

/** The tokens that end an assistant's turn. Many folders do not list the template's among their stop tokens. */
export function turnEndsOf(tokenizer: ChatTokenizer): number[] {
  // Llama 3 ends a turn that calls a tool with a token of its own.
  const ids = known.get(tokenizer) ?? [...find(tokenizer), ...markupAtStart(tokenizer, '<|eom_id|>')];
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
  return markupAtStart(tokenizer, rest);
}

function markupAtStart(tokenizer: ChatTokenizer, text: string): number[] {
  const [id] = tokenizer.encode(text, { addSpecialTokens: false });
  // Some folders do not call their template's tokens special. A word such as "User" is no such token.
  const token = tokenizer.tokenOf(id) ?? '';
  const isMarkup = tokenizer.specialIds.all.includes(id) || /^<.+>$/.test(token);
  return isMarkup && text.startsWith(token) ? [id] : [];
}
