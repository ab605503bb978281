import { ArgumentError } from '@tensorloom/core';
import { settleSampling } from '../model/sampling-config.js';
import type { ChatTokenizer } from '../text/tokenizer.js';
import { constrain } from './grammar/constraint.js';
import { jsonRule, standalone } from './grammar/rules.js';
import { enforceable } from './grammar/schema.js';
import type { CompleteOptions, JsonSchema } from './options.js';
import type { ReplyResult } from './reply.js';
import { type Job, modelOf, type Source, writeText } from './write.js';

/** The schema that the text is held to, if any. */
export function answerSchema(op: string, { jsonSchema, stop = [] }: CompleteOptions): JsonSchema | undefined {
  if (!jsonSchema) return undefined;
  if (stop.length > 0)
    throw new ArgumentError(`${op}: stop cannot go with jsonSchema, since it could cut the JSON short`);
  return standalone('answer', enforceable(`${op}: jsonSchema`, jsonSchema));
}

export const grammarOf = (answer: JsonSchema | undefined) => answer && `start: ${jsonRule([answer])}`;

/** What `chat` and `complete` share: the folder's way to sample, and the grammar. */
export async function* respond(
  op: string,
  source: Source,
  tokenizer: ChatTokenizer,
  { grammar, ...job }: Job & { grammar: string | undefined },
  { jsonSchema, ...given }: CompleteOptions,
  draft: ReplyResult,
): AsyncGenerator<string> {
  const model = modelOf(source);
  const { temperature, topK, topP, minP, ...others } = given;
  const isAskedFor = (temperature ?? topK ?? topP ?? minP ?? given.seed) !== undefined;
  const folder = given.generationConfig === false ? { top_k: 0 } : model.samplingConfig;
  const sampling = settleSampling(folder, given, isAskedFor || undefined);
  const stopTokens = [...(given.stopTokens ?? model.stopTokens)];
  const constraint = grammar ? await constrain(op, tokenizer, grammar, stopTokens, given.processLogits) : undefined;
  const { processLogits } = constraint ?? given;
  try {
    yield* writeText(source, job, { ...others, ...sampling, stopTokens, processLogits }, draft);
  } finally {
    constraint?.release();
  }
}
