import { ArgumentError } from '@tensorloom/core';
import type { LanguageModel } from '../model/language-model.js';
import type { TemplateMessage } from '../text/chat-template.js';
import type { ChatTokenizer } from '../text/tokenizer.js';
import { checkCall, type ReplyOptions, type TokenSource } from './options.js';
import { type Reply, StreamedReply } from './reply.js';
import { turnEndOf } from './turn-end.js';
import { modelOf, writeText } from './write.js';

/**
 * Writes the assistant's next turn. Bad arguments reject the first piece and `result`, before any text.
 *
 * @example
 * const reply = chat(model, tokenizer, [{ role: 'user', content: 'What is a loom?' }], { maxTokens: 100 });
 * for await (const piece of reply) process.stdout.write(piece);
 * const { finishReason, usage } = await reply.result;
 */
export function chat(
  modelOrEngine: LanguageModel | TokenSource,
  tokenizer: ChatTokenizer,
  messages: readonly TemplateMessage[],
  options: ReplyOptions = {},
): Reply {
  return new StreamedReply((draft, signal) => {
    checkCall('chat', modelOrEngine, tokenizer, options);
    const { tools, toolChoice, jsonSchema, variables, ...others } = options;
    if (tools || toolChoice || jsonSchema) throw new ArgumentError('chat: tools and jsonSchema are not supported yet');
    const ids = tokenizer.encodeChat(messages, { variables });
    const stopTokens = options.stopTokens ?? [...modelOf(modelOrEngine).stopTokens, ...turnEndOf(tokenizer)];
    const decoder = tokenizer.decodeStream({ skipSpecialTokens: true });
    return writeText(modelOrEngine, ids, decoder, { ...others, stopTokens, signal }, draft);
  }, options?.signal);
}
