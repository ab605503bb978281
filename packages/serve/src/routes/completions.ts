import { complete, type TokenLogprobs } from '@tensorloom/models';
import * as z from 'zod';
import type { Route } from '../answer.js';
import { ApiError } from '../errors.js';
import type { ServedLanguageModel } from '../options.js';
import { writeChoices } from './choices.js';
import { tokenSpeller } from './logprobs.js';
import { parse, requireModel, unsupported, withoutNulls } from './request.js';
import { samplingFields } from './sampling.js';

function requestSchema() {
  const ids = z.array(z.int().min(0)).min(1);
  const prompt = z.union([z.string(), ids]);
  const fields = {
    ...samplingFields(),
    prompt: z.union(
      [prompt.transform((one) => [one]), z.array(prompt).min(1)],
      'Expected a string, a list of token ids, or a list of those',
    ),
    max_tokens: z.int().min(0).optional(),
    logprobs: z.int().min(0).max(20).optional(),
    echo: z.boolean().optional(),
    best_of: unsupported('ask for n choices, and pick one', 1),
    suffix: unsupported("write the model's own tokens for filling in into the prompt", ''),
  };
  return withoutNulls(z.strictObject(fields));
}

/** The protocol's default. */
const MAX_TOKENS = 16;

/** `/v1/completions` */
export function completionsRoute(language?: ServedLanguageModel): Route {
  const schema = requestSchema();
  return async (body, call) => {
    const request = parse(schema, body);
    const { name, engine, tokenizer } = requireModel('language', language, request.model);
    const { prompt: prompts, n, echo, logprobs, max_tokens: maxTokens = MAX_TOKENS } = request;
    if (echo && logprobs !== undefined) {
      throw new ApiError('unsupported_parameter', "echo: A prompt's log-probabilities are not supported.", 'echo');
    }
    const textOf = (prompt: string | number[]) => (typeof prompt === 'string' ? prompt : tokenizer.decode(prompt));
    const spellToken = tokenSpeller(tokenizer);
    const offsets: number[] = [];

    function spellLogprobs(index: number, tokens: readonly TokenLogprobs[]) {
      const spelt = tokens.map(spellToken);
      offsets[index] ??= textOf(prompts[Math.floor(index / n)]).length;
      return {
        tokens: spelt.map(({ token }) => token),
        token_logprobs: spelt.map(({ logprob }) => logprob),
        // The token that came is always among them. Of two that are spelt alike, the likelier comes last, and stays.
        top_logprobs: tokens.map((each) =>
          Object.fromEntries([each, ...each.top.toReversed()].map(spellToken).map((t) => [t.token, t.logprob])),
        ),
        text_offset: spelt.map(({ token }) => {
          offsets[index] += token.length;
          return offsets[index] - token.length;
        }),
      };
    }

    return writeChoices(request, call, {
      model: name,
      idPrefix: 'cmpl',
      object: 'text_completion',
      prompts: prompts.length,
      logprobs,
      start: (prompt, options) => complete(engine, tokenizer, prompts[prompt], { ...options, maxTokens }),
      spell: ({ index, text, tokens, isFirst, result }) => [
        {
          index,
          text: echo && isFirst ? textOf(prompts[Math.floor(index / n)]) + text : text,
          logprobs: logprobs === undefined ? null : spellLogprobs(index, tokens),
          finish_reason: result?.finishReason ?? null,
        },
      ],
    });
  };
}
