import { generate } from '../generation/generate.js';
import type { LanguageModel } from '../model/language-model.js';
import { type Sampling, settleSampling } from '../model/sampling-config.js';
import type { Seq2SeqModel } from '../model/seq2seq-model.js';
import type { DecodeStream } from '../text/tokenizer.js';
import { StopStrings } from './markers.js';
import type { CompleteOptions, TokenSource } from './options.js';
import type { ReplyResult } from './reply.js';

export type Source = LanguageModel | Seq2SeqModel | TokenSource;

const isEngine = (source: Source): source is TokenSource => !('forward' in source);

export const modelOf = (source: Source) => (isEngine(source) ? source.model : source);

/** Continues a prompt in text, up to a stop string. It counts the tokens in `draft`, and says there why they ended. */
export async function* writeText(
  source: Source,
  prompt: number[],
  decoder: DecodeStream,
  { stop = [], onToken, ...given }: Omit<CompleteOptions, 'jsonSchema'>,
  draft: ReplyResult,
): AsyncGenerator<string> {
  const model = modelOf(source);
  const { temperature, topK, topP, minP, ...others } = given;
  const options = { ...others, ...samplingOf(model, given) };
  const stops = new StopStrings([stop].flat());
  const { usage } = draft;
  usage.promptTokens = prompt.length;
  for await (const id of isEngine(source) ? source.generate(prompt, options) : generate(source, prompt, options)) {
    usage.completionTokens++;
    onToken?.(id);
    yield stops.push(decoder.push(id));
    if (stops.isHit) break;
  }
  if (!stops.isHit) yield stops.push(decoder.flush()) + stops.flush();
  const room = 'createCache' in model ? model.contextLength - prompt.length : model.defaultMaxTokens;
  draft.finishReason = stops.isHit || usage.completionTokens < (options.maxTokens ?? room) ? 'stop' : 'length';
}

function samplingOf({ samplingConfig }: LanguageModel | Seq2SeqModel, options: CompleteOptions): Sampling {
  const { temperature, topK, topP, minP, seed, generationConfig } = options;
  const isAskedFor = (temperature ?? topK ?? topP ?? minP ?? seed) !== undefined;
  return settleSampling(generationConfig === false ? { top_k: 0 } : samplingConfig, options, isAskedFor || undefined);
}
