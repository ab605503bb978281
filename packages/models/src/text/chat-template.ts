import type { Template } from '@huggingface/jinja';
import { ArgumentError, FormatError } from '@tensorloom/core';
import { checkRules, describe, RULES, type Rule } from '@tensorloom/core/toolkit';
import { DownloadError, type Repository } from '@tensorloom/io';

/** One turn of a conversation. The template sees any other fields too. */
export interface ChatMessage {
  /** Usually `'system'`, `'user'` or `'assistant'`. */
  role: string;
  content: string;
}

/** Options of a tokenizer's `applyChatTemplate` and `encodeChat`. */
export interface ChatOptions {
  /** Ends with the opening of the assistant's turn, for the model to go on with. Default: `true`. */
  addGenerationPrompt?: boolean;
  /** More variables for the template, such as `tools`. */
  variables?: Record<string, unknown>;
}

const OPTIONS: Record<keyof ChatOptions, Rule> = {
  addGenerationPrompt: RULES.flag,
  variables: ['an object', (value) => typeof value === 'object' && value !== null && !Array.isArray(value)],
};

type Settings = Record<string, unknown>;

/** Gives the function that spells a conversation. A model without a usable template fails only when that is called. */
export async function loadChatTemplate(repository: Repository, settings: Settings, model: string) {
  const file = await repository.readTextIfPresent('chat_template.jinja').catch((error) => {
    // Offline with the other files in the cache, text can still be tokenized.
    if (error instanceof DownloadError) return templateIn(settings) ?? error;
    throw error;
  });
  const source = file ?? templateIn(settings);
  // Older folders name their special tokens in a file of their own.
  const lacksTokens = typeof source === 'string' && !('eos_token' in settings);
  const older = lacksTokens ? await repository.readJsonIfPresent('special_tokens_map.json') : undefined;
  const specialTokens = specialTokensIn({ ...older, ...settings });
  // Loaded on first use, which keeps this package quick to import.
  const jinja = await import('@huggingface/jinja');
  let template: Template | undefined;

  return (messages: readonly ChatMessage[], options: ChatOptions = {}): string => {
    checkRules('applyChatTemplate', options, OPTIONS);
    checkMessages(messages);
    if (source instanceof Error) throw source;
    if (source === undefined) throw new FormatError(`${model} has no chat template, so it is no model for chat`);
    try {
      // Python's Jinja reads any line end as \n, and Git on Windows rewrites them.
      template ??= new jinja.Template(source.replace(/\r\n?/g, '\n'));
    } catch (cause) {
      throw new FormatError(`The chat template of ${model} cannot be read: ${(cause as Error).message}`, { cause });
    }
    const { addGenerationPrompt = true, variables } = options;
    try {
      return template.render({ ...specialTokens, ...variables, messages, add_generation_prompt: addGenerationPrompt });
    } catch (cause) {
      const reason = (cause as Error).message;
      throw new ArgumentError(`The chat template of ${model} fails on these messages: ${reason}`, { cause });
    }
  };
}

/** `tokenizer_config.json` has one template, or a list of them by name. */
function templateIn({ chat_template: entry }: Settings): string | undefined {
  const source = Array.isArray(entry) ? entry.find((named) => named?.name === 'default')?.template : entry;
  return typeof source === 'string' ? source : undefined;
}

/** `bos_token` and its like, each of which is text or an object that holds it. */
function specialTokensIn(settings: Settings): Settings {
  const tokens = Object.entries(settings).map(([name, value]) => [name, Object(value).content ?? value] as const);
  return Object.fromEntries(tokens.filter(([name, text]) => name.endsWith('_token') && typeof text === 'string'));
}

function checkMessages(messages: readonly ChatMessage[]): void {
  if (!Array.isArray(messages) || messages.length === 0) {
    throw new ArgumentError(
      `applyChatTemplate takes a list of one or more { role, content }, not ${describe(messages)}`,
    );
  }
  for (const [index, message] of messages.entries()) {
    if (typeof message?.role === 'string' && typeof message.content === 'string') continue;
    throw new ArgumentError(`applyChatTemplate: message ${index} must have a role and a content, both strings`);
  }
}
