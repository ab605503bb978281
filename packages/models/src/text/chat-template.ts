import type { Template } from '@huggingface/jinja';
import { ArgumentError, FormatError } from '@tensorloom/core';
import { checkRules, describe, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { TokenizerFiles } from './folder.js';

/** A part of a message's content, such as `{ type: 'text', text: 'Hello' }`. */
export interface ContentPart {
  type: string;
  text?: string;
}

/** One turn of a conversation. The template sees any other fields too. */
export interface ChatMessage {
  /** Usually `'system'`, `'user'`, `'assistant'` or `'tool'`. */
  role: string;
  /** A turn that calls tools needs none. */
  content?: string | readonly ContentPart[] | null;
  /** The calls of an assistant's turn, each usually `{ type: 'function', function: { name, arguments } }`. */
  tool_calls?: readonly object[];
}

/** Options of a tokenizer's `applyChatTemplate` and `encodeChat`. */
export interface ChatOptions {
  /** Ends with the opening of the assistant's turn, for the model to go on with. Default: `true`. */
  addGenerationPrompt?: boolean;
  /** More variables for the template, such as `tools` or `documents`. */
  variables?: Record<string, unknown>;
}

const OPTIONS: Record<keyof ChatOptions, Rule> = {
  addGenerationPrompt: RULES.flag,
  variables: ['an object', (value) => typeof value === 'object' && value !== null && !Array.isArray(value)],
};

/** A model without a usable template fails only when a conversation is rendered. */
export async function chatTemplateOf(
  { templates, name: model }: TokenizerFiles,
  specialTokens: Record<string, string>,
) {
  const jinja = await import('@huggingface/jinja');
  const compiled = new Map<string, Template>();

  function templateFor(hasTools: boolean): Template {
    if (templates instanceof Error) throw templates;
    const source = (hasTools && templates.tool_use) || templates.default;
    if (typeof source !== 'string') throw new FormatError(`${model} has no chat template, so it is no model for chat`);
    try {
      // Python's Jinja reads any line end as \n, and Git on Windows rewrites them.
      const template = compiled.get(source) ?? new jinja.Template(source.replace(/\r\n?/g, '\n'));
      compiled.set(source, template);
      return template;
    } catch (cause) {
      throw new FormatError(`The chat template of ${model} cannot be read: ${(cause as Error).message}`, { cause });
    }
  }

  function render(messages: readonly ChatMessage[], options: ChatOptions = {}): string {
    check(messages, options);
    const { addGenerationPrompt = true, variables = {} } = options;
    const { tools = null, documents = null } = variables;
    const template = templateFor(tools !== null);
    try {
      const given = { ...variables, tools, documents, messages, add_generation_prompt: addGenerationPrompt };
      return template.render({ ...specialTokens, ...given });
    } catch (cause) {
      const reason = (cause as Error).message;
      throw new ArgumentError(`The chat template of ${model} fails on these messages: ${reason}`, { cause });
    }
  }
  return { exists: templates instanceof Error || Object.keys(templates).length > 0, check, render };
}

function check(messages: readonly ChatMessage[], options: ChatOptions): void {
  checkRules('applyChatTemplate', options, OPTIONS);
  if (!Array.isArray(messages) || messages.length === 0) {
    throw new ArgumentError(
      `applyChatTemplate takes a list of one or more { role, content }, not ${describe(messages)}`,
    );
  }
  for (const [index, message] of messages.entries()) {
    const { role, content = null, tool_calls: calls } = Object(message);
    const isGood = content === null ? Array.isArray(calls) : typeof content === 'string' || Array.isArray(content);
    if (typeof role === 'string' && isGood) continue;
    throw new ArgumentError(
      `applyChatTemplate: message ${index} must have a role, and a content that is a string or a list of parts, or else tool_calls`,
    );
  }
}
