import { untilAborted } from '../generation/abort.js';
import { generate } from '../generation/generate.js';
import type { LanguageModel } from '../model/language-model.js';
import type { Seq2SeqModel } from '../model/seq2seq-model.js';
import type { DecodeStream } from '../text/tokenizer.js';
import { StopStrings } from './markers.js';
import type { CompleteOptions, TokenSource } from './options.js';
import type { ReplyResult } from './reply.js';
import type { CallReader } from './tools/reader.js';

export type Source = LanguageModel | Seq2SeqModel | TokenSource;

const isEngine = (source: Source): source is TokenSource => !('forward' in source);

export const modelOf = (source: Source) => (isEngine(source) ? source.model : source);

/** The most tokens of a prompt and its reply. */
export const maxLengthOf = (source: Source) => (isEngine(source) && source.maxLength) || modelOf(source).contextLength;

/** A prompt, and how the tokens that follow it are read. */
export interface Job {
  readonly prompt: number[];
  readonly decoder: DecodeStream;
  readonly reader?: CallReader;
}

/** Continues a prompt in pieces of text, of which some are empty. It fills in all of `draft` but the text. */
export async function* writeText(
  source: Source,
  { prompt, decoder, reader }: Job,
  { stop = [], onToken, ...options }: Omit<CompleteOptions, 'jsonSchema'>,
  draft: ReplyResult,
): AsyncGenerator<string> {
  const stops = new StopStrings([stop].flat());
  // A stop string ends only the text, and may well be in the arguments of a call.
  const textOf = (piece: string) => stops.push(reader ? reader.push(piece) : piece);
  const { usage } = draft;
  usage.promptTokens = prompt.length;
  for await (const id of isEngine(source) ? source.generate(prompt, options) : generate(source, prompt, options)) {
    usage.completionTokens++;
    await untilAborted(onToken?.(id), options.signal);
    yield textOf(decoder.push(id));
    if (stops.isHit) break;
  }

  const isCut = usage.completionTokens >= (options.maxTokens ?? roomAfter(prompt, source));
  const last = textOf(decoder.flush());
  const { calls = [], text = '' } = (stops.isHit ? undefined : reader?.end(isCut)) ?? {};
  const rest = last + stops.push(text) + stops.flush();
  draft.toolCalls = calls;
  draft.finishReason = isCut && !stops.isHit ? 'length' : calls.length > 0 ? 'tool_calls' : 'stop';
  yield rest;
}

/** How many tokens come without `maxTokens`, unless a stop token does. */
function roomAfter(prompt: readonly number[], source: Source): number {
  return 'defaultMaxTokens' in source ? source.defaultMaxTokens : maxLengthOf(source) - prompt.length;
}
