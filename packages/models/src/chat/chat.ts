import { ArgumentError } from '@tensorloom/core';
import { describe } from '@tensorloom/core/toolkit';
import type { LanguageModel } from '../model/language-model.js';
import type { TemplateMessage } from '../text/chat-template.js';
import type { ChatTokenizer, DecodeStream } from '../text/tokenizer.js';
import { forTemplate, hasCalls } from './messages.js';
import { checkCall, type ReplyOptions, type TokenSource } from './options.js';
import { type Reply, StreamedReply } from './reply.js';
import { answerSchema, grammarOf, respond } from './respond.js';
import { callFormatOf } from './tools/formats.js';
import { offeredTools, toolGrammar } from './tools/plan.js';
import { CallReader } from './tools/reader.js';
import { turnEndsOf } from './turn-end.js';
import { maxLengthOf, modelOf } from './write.js';

/**
 * Writes the assistant's next turn. Bad arguments reject the first piece and `result`, before any text.
 *
 * @example
 * const tokenizer = await loadTokenizer('HuggingFaceTB/SmolLM2-135M-Instruct');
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
    const { tools, toolChoice, variables, ...others } = options;
    if (!Array.isArray(messages)) {
      throw new ArgumentError(`chat: messages must be a list of { role, content }, not ${describe(messages)}`);
    }
    const offered = offeredTools(options);
    const format = offered.length > 0 || messages.some(hasCalls) ? callFormatOf(tokenizer) : undefined;
    const prompt = tokenizer.encodeChat(forTemplate(messages, format), {
      variables: { ...variables, ...(offered.length > 0 && { tools: offered }) },
      limit: maxLengthOf(modelOrEngine),
    });

    const answer = answerSchema('chat', options);
    const decoder = tokenizer.decodeStream({ skipSpecialTokens: true });
    const ends = [...modelOf(modelOrEngine).stopTokens, ...turnEndsOf(tokenizer)];
    const settings = { ...others, stopTokens: options.stopTokens ?? ends, signal };
    if (!format || offered.length === 0) {
      const job = { prompt, decoder, grammar: grammarOf(answer) };
      // Earlier calls would tempt the model to one more.
      const logitBias = withBan(options.logitBias, format && tokenizer.vocabulary.get(format.opener));
      return respond('chat', modelOrEngine, tokenizer, job, { ...settings, logitBias }, draft);
    }
    const names = offered.map((tool) => tool.function.name);
    const job = {
      prompt,
      decoder: showing(decoder, tokenizer, [format.opener, format.closer]),
      reader: new CallReader(format, names, answer !== undefined),
      grammar: toolGrammar(format, options, answer),
    };
    return respond('chat', modelOrEngine, tokenizer, job, settings, draft);
  }, options?.signal);
}

/** A decoder that gives the text of these tokens, though they be special. */
function showing(decoder: DecodeStream, tokenizer: ChatTokenizer, tokens: string[]): DecodeStream {
  const texts = new Map(tokens.map((token) => [tokenizer.vocabulary.get(token), token]));
  return { push: (id) => decoder.push(id) || (texts.get(id) ?? ''), flush: decoder.flush };
}

function withBan(biases: ReplyOptions['logitBias'], id: number | undefined): ReplyOptions['logitBias'] {
  if (id === undefined) return biases;
  return { ...(biases instanceof Map ? Object.fromEntries(biases) : biases), [id]: Number.NEGATIVE_INFINITY };
}
