import { RULES } from '@tensorloom/core/toolkit';
import type { Config } from '../model/config.js';
import type { Seq2SeqModel } from '../model/seq2seq-model.js';
import { type Parts, readInputs, readOptions } from './call.js';
import type { Generated } from './text-generation.js';
import { type WritingOptions, write, writingRules } from './writing.js';

/** Writes a text for each that it reads. The results of all inputs are in one list. */
export type TextRewriter = (texts: string | readonly string[], options?: WritingOptions) => Promise<Generated[]>;

export function create(parts: Parts<Seq2SeqModel>, defaults: Config): TextRewriter {
  const { task, model, tokenizer } = parts;
  const rules = writingRules();
  const prefix = typeof model.config.prefix === 'string' ? model.config.prefix : '';

  return async (given, chosen) => {
    const options = readOptions(task, chosen, rules);
    const prompts = readInputs(task, given, RULES.text).map((text) => ({
      ids: tokenizer.encode(prefix + text),
      start: [model.startToken],
      isContinued: false,
      room: model.contextLength - 1,
    }));
    const written = await write(parts, defaults, prompts, options);
    return written.flat().map((text) => ({ generated_text: text }));
  };
}
