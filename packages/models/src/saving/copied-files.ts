import { ArgumentError } from '@tensorloom/core';
import { checkOptions, describe } from '@tensorloom/core/toolkit';
import { openRepository, type Repository, type RepositorySource } from '@tensorloom/io';
import { Module } from '@tensorloom/nn';
import type { Origin } from '../loading/origin.js';

/** Options of `saveModel` and `saveAdapter`. */
export interface SaveOptions {
  /** The folder whose tokenizer is saved too, or `false` for none. Default: the one that the model was loaded from. */
  tokenizer?: RepositorySource | false;
}

export function checkSaving(op: string, model: Module, options: SaveOptions): void {
  if (!(model instanceof Module)) throw new ArgumentError(`${op}: expected a model, not ${describe(model)}`);
  checkOptions(op, options, ['tokenizer']);
}

/** The text of each of a tokenizer's files, by name. It asks for those that `loadTokenizer` does, so a cache can answer. */
export async function tokenizerFilesOf(origin: Origin | undefined, { tokenizer }: SaveOptions) {
  const files = new Map<string, string>();
  if (tokenizer === false || (tokenizer === undefined && origin?.base.isGguf)) return files;
  const repository = await (tokenizer === undefined ? origin?.base.open() : openRepository(tokenizer));
  if (!repository) return files;

  await repository.together(async () => {
    const copy = (name: string) => copyInto(files, repository, name);
    const hasVocabulary =
      (await copy('tokenizer.json')) ??
      (await copy('vocab.txt')) ??
      ((await copy('vocab.json')) && (await copy('merges.txt')));
    if (hasVocabulary === undefined) {
      if (tokenizer !== undefined) throw new ArgumentError(`${repository.name} has no tokenizer to save`);
      return;
    }
    if (!(await copy('tokenizer_config.json'))?.includes('"added_tokens_decoder"')) {
      for (const older of ['special_tokens_map.json', 'added_tokens.json']) await copy(older);
    }
    if (await copy('chat_template.jinja')) await copy('additional_chat_templates/tool_use.jinja');
  });
  return files;
}

/** Gives the text too, if there is such a file. */
export async function copyInto(files: Map<string, string>, repository: Repository, name: string) {
  const text = await repository.readTextIfPresent(name);
  if (text !== undefined) files.set(name, text);
  return text;
}

/** A string, or a number that Python reads as a float. */
const STRING_OR_FLOAT = /"(?:[^"\\]|\\.)*"|-?\d+[.eE][\d.eE+-]*/g;
const FLOAT_MARK = '\ufdd0';

/**
 * A JSON object's text with some settings replaced, and without those that are `undefined`. A float keeps its spelling, since
 * transformers refuses `1` for some settings that take `1.0`.
 */
export function withSettings(text: string, settings: Record<string, unknown>): string {
  const marked = text.replace(STRING_OR_FLOAT, (token) => (token[0] === '"' ? token : `"${FLOAT_MARK}${token}"`));
  const edited = JSON.stringify({ ...JSON.parse(marked), ...settings }, null, 2);
  return `${edited.replace(new RegExp(`"${FLOAT_MARK}([^"]*)"`, 'g'), '$1')}\n`;
}
