import { createHash } from 'node:crypto';
import { ArgumentError } from '@tensorloom/core';
import { type ChatTokenizer, type LabelledIds, labelChat, type TrainingMessage } from '@tensorloom/models';
import { CommandError } from '../errors.js';
import { jsonFaultIn } from './json-fault.js';

/** More would make measuring slow, and the loss hardly more exact. */
const MOST_HELD_OUT = 200;

/** A template leaves out a turn whose role is misspelt, or writes it as no model has seen it. */
const ROLES = ['system', 'developer', 'user', 'assistant', 'tool'];

export interface Data {
  readonly training: readonly LabelledIds[];
  readonly heldOut: readonly LabelledIds[];
}

interface Source {
  readonly path: string;
  readonly tokenizer: ChatTokenizer;
  /** The most tokens in a row. */
  readonly length: number;
  /** Whether that is the model's context, which no flag can raise. */
  readonly isContext?: boolean;
}

/** The rows of each example: of each line of JSON Lines, or of each stretch of a plain text. */
export function examplesOf(text: string, source: Source): LabelledIds[][] {
  const isJson = /\.(jsonl?|ndjson)$/i.test(source.path) || /^\s*(\{\s*"(messages|text)"|\[\s*\{\s*")/.test(text);
  const examples = isJson ? linesOf(text, source) : text.trim() ? stretchesOf(text, source).map((row) => [row]) : [];
  if (examples.length === 0) throw new CommandError(`${source.path} holds nothing to learn.`);
  return examples;
}

/** The JSON of each example, if the whole file is one list of them. A list of messages is one line of JSON Lines. */
function itemsOf(text: string, path: string): string[] | undefined {
  try {
    const whole: unknown = JSON.parse(text);
    return Array.isArray(whole) && !('role' in Object(whole[0]))
      ? whole.map((item) => JSON.stringify(item))
      : undefined;
  } catch {
    const [first] = text.trimStart().split('\n', 1);
    const isOneList = /^\[(?!\s*\{\s*"(role|content)")/.test(first) && jsonFaultIn(first);
    const fault = isOneList && jsonFaultIn(text);
    if (fault) throw new CommandError(`${path}, line ${fault.line}: it is not JSON (${fault.message})`);
    return undefined;
  }
}

function linesOf(text: string, source: Source): LabelledIds[][] {
  const items = itemsOf(text, source.path);
  return (items ?? text.split('\n')).flatMap((line, index) => {
    if (line.trim() === '') return [];
    try {
      return [rowsOf(JSON.parse(line), source)];
    } catch (error) {
      if (!(error instanceof SyntaxError || error instanceof ArgumentError || error instanceof CommandError))
        throw error;
      const fault =
        error instanceof SyntaxError
          ? `it is not JSON, and each line must hold one whole example (${error.message})`
          : error.message.replace(/^(labelChat|applyChatTemplate|chat): /, '');
      throw new CommandError(`${source.path}, ${items ? 'item' : 'line'} ${index + 1}: ${fault}`);
    }
  });
}

function rowsOf(example: unknown, source: Source): LabelledIds[] {
  const { messages = Array.isArray(example) ? example : undefined, tools, text } = Object(example);
  if (messages === undefined && typeof text === 'string' && text.trim()) return stretchesOf(text, source);
  if (!Array.isArray(messages)) {
    throw new CommandError('it must be {"messages": [{"role": …, "content": …}, …]} or {"text": …}');
  }
  for (const [index, message] of messages.entries()) {
    const { role, content, tool_calls: calls } = Object(message);
    if (!ROLES.includes(role))
      throw new CommandError(`the role of message ${index} must be one of ${ROLES.join(', ')}`);
    if (role === 'assistant' && !content && !calls?.length) throw new CommandError(`message ${index} has no content`);
  }
  const rows = labelChat(source.tokenizer, messages as TrainingMessage[], { variables: tools ? { tools } : {} });
  const longest = Math.max(...rows.map(({ ids }) => ids.length));
  if (longest <= source.length) return rows;
  const limit = source.isContext
    ? `the model's context holds ${source.length}. Shorten the chat`
    : `--length is ${source.length}. Raise that, or shorten the chat`;
  throw new CommandError(`the chat has ${longest} tokens, and ${limit}`);
}

/** A row's first token is not learnt, so each starts with the last one of the row before it. */
function stretchesOf(text: string, { tokenizer, length }: Source): LabelledIds[] {
  const { eos } = tokenizer.specialIds;
  const encoded = tokenizer.encode(text.trimEnd());
  const all = eos === undefined || encoded.at(-1) === eos ? encoded : [...encoded, eos];
  return Array.from({ length: Math.ceil((all.length - 1) / (length - 1)) }, (_, row) => {
    const ids = all.slice(row * (length - 1), row * (length - 1) + length);
    return { ids, labels: ids };
  });
}

/** The rows of one example stay together, since a later one repeats what an earlier one has. */
export function split(examples: readonly LabelledIds[][], share: number, seed: number): Data {
  const count = Math.min(Math.ceil(examples.length * share), MOST_HELD_OUT, examples.length - 1);
  const mixed = shuffled(examples, `${seed} held out`);
  return { heldOut: mixed.slice(0, count).flat(), training: mixed.slice(count).flat() };
}

/** The same key always gives the same order, so a resumed run needs no saved one. */
export function shuffled<Item>(items: readonly Item[], key: string): Item[] {
  const rankOf = (index: number) => createHash('sha256').update(`${key} ${index}`).digest().readUIntBE(0, 6);
  return items
    .map((item, index) => ({ item, rank: rankOf(index) }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ item }) => item);
}

/** What the examples were read as, such as "12 chats". Only a text has a label for its first token. */
export function describeExamples(examples: readonly LabelledIds[][]): string {
  const chats = examples.filter(([row]) => row?.labels[0] < 0).length;
  const asChats = `${chats} ${chats === 1 ? 'chat' : 'chats'}`;
  return chats === examples.length ? asChats : chats === 0 ? 'plain text' : `${asChats} and plain text`;
}

/** How many tokens of the rows are learnt. */
export function countTargets(rows: readonly LabelledIds[]): number {
  return rows.reduce((count, { labels }) => count + labels.slice(1).filter((label) => label >= 0).length, 0);
}
