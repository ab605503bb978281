import type { ChatTokenizer, TokenLogprobs } from '@tensorloom/models';

/** JSON has no infinity, and the protocol writes this for a token that cannot come. */
const IMPOSSIBLE = -9999;

/** Gives the function that spells a token and its log-probability. */
export function tokenSpeller(tokenizer: ChatTokenizer) {
  // Decoded by itself, a token could lose the space before it.
  const after = tokenizer.encode('a', { addSpecialTokens: false });
  const utf8 = new TextEncoder();
  return ({ id, logprob }: TokenLogprobs['top'][number]) => {
    const decoder = tokenizer.decodeStream({ after });
    const token = decoder.push(id) + decoder.flush();
    const bytes = token.includes('\uFFFD') ? null : Array.from(utf8.encode(token));
    return { token, logprob: Math.max(logprob, IMPOSSIBLE), bytes };
  };
}
