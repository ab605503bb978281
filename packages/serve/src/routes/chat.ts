import { chat } from '@tensorloom/models';
import type { Route } from '../answer.js';
import type { ServedLanguageModel } from '../options.js';
import { chatRequestSchema } from './chat-request.js';
import { type Part, writeChoices } from './choices.js';
import { tokenSpeller } from './logprobs.js';
import { parse, requireModel } from './request.js';

/** `/v1/chat/completions` */
export function chatRoute(language?: ServedLanguageModel): Route {
  const schema = chatRequestSchema();
  return async (body, call) => {
    const request = parse(schema, body);
    const { name, engine, tokenizer } = requireModel('language', language, request.model);
    const { messages, tools, stream, logprobs } = request;
    const own = {
      maxTokens: request.max_completion_tokens ?? request.max_tokens,
      tools: tools?.length ? tools : undefined,
      toolChoice: request.tool_choice,
      jsonSchema: request.response_format,
      variables: request.chat_template_kwargs,
    };
    const spellToken = tokenSpeller(tokenizer);

    function spellLogprobs({ tokens }: Part) {
      const content = tokens.map((token) => ({ ...spellToken(token), top_logprobs: token.top.map(spellToken) }));
      return logprobs ? { content, refusal: null } : null;
    }

    const callsOf = ({ result }: Part) => result?.toolCalls.slice(0, request.parallel_tool_calls ? undefined : 1) ?? [];

    function spellWhole(part: Part) {
      const { index, text, result } = part;
      const calls = callsOf(part);
      const said = calls.length > 0 ? { content: text || null, tool_calls: calls } : { content: text };
      const message = { role: 'assistant', ...said, refusal: null };
      return [{ index, message, logprobs: spellLogprobs(part), finish_reason: result?.finishReason }];
    }

    /** As OpenAI's do, the first chunk has only the role, and the last only the reason. */
    function spellChunks(part: Part) {
      const { index, text, tokens, isFirst, result } = part;
      const chunk = (delta: object, more?: object) => ({ index, delta, logprobs: null, finish_reason: null, ...more });
      return [
        ...(isFirst ? [chunk({ role: 'assistant', content: '' })] : []),
        ...(text || tokens.length > 0 ? [chunk({ content: text }, { logprobs: spellLogprobs(part) })] : []),
        ...callsOf(part).map((each, place) => chunk({ tool_calls: [{ index: place, ...each }] })),
        ...(result ? [chunk({}, { finish_reason: result.finishReason })] : []),
      ];
    }

    return writeChoices(request, call, {
      model: name,
      idPrefix: 'chatcmpl',
      object: stream ? 'chat.completion.chunk' : 'chat.completion',
      prompts: 1,
      logprobs: logprobs ? (request.top_logprobs ?? 0) : undefined,
      start: (_, options) => chat(engine, tokenizer, messages, { ...options, ...own }),
      spell: stream ? spellChunks : spellWhole,
    });
  };
}
