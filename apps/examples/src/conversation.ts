import {
  type ChatMessage,
  type ChatTokenizer,
  chat,
  Engine,
  type GenerateOptions,
  type PagedModel,
} from '@tensorloom/models';
import { CommandError } from './errors.js';

export interface ConversationOptions extends Pick<GenerateOptions, 'temperature' | 'seed'> {
  system?: string;
  /** The most tokens of the whole conversation. */
  context: number;
  /** The most tokens of one reply. */
  maxTokens: number;
  /** Hears of what was cut or forgotten. */
  notify(note: string): void;
}

/** A chat with a model. Its engine finds the earlier turns in its cache, so each turn computes little but what is new. */
export class Conversation {
  readonly #engine: Engine;
  readonly #tokenizer: ChatTokenizer;
  readonly #options: ConversationOptions;
  readonly #opening: ChatMessage[];
  #turns: ChatMessage[] = [];

  constructor(model: PagedModel, tokenizer: ChatTokenizer, options: ConversationOptions) {
    const { system, context } = options;
    if (context > model.contextLength) {
      throw new CommandError(`--context is ${context}, but the model can attend to ${model.contextLength} tokens.`);
    }
    this.#engine = new Engine(model, { maxSequences: 1, cacheTokens: context });
    this.#tokenizer = tokenizer;
    this.#options = options;
    this.#opening = system === undefined ? [] : [{ role: 'system', content: system }];
  }

  /** Writes the reply to a message as it comes, and a line break. A reply that `signal` stops counts as far as it came. */
  async reply(message: string, write: (text: string) => void, signal?: AbortSignal): Promise<void> {
    const { context, temperature, seed, notify } = this.#options;
    const { turns, ids } = this.#fit([...this.#turns, { role: 'user', content: message }]);
    const maxTokens = Math.min(this.#options.maxTokens, context - ids.length);
    const messages = [...this.#opening, ...turns];
    let content = '';
    let isCut = false;
    try {
      const reply = chat(this.#engine, this.#tokenizer, messages, { maxTokens, temperature, seed, signal });
      for await (const piece of reply) {
        content += piece;
        write(piece);
      }
      isCut = (await reply.result).finishReason === 'length';
    } catch (error) {
      if (!signal?.aborted || error !== signal.reason) throw error;
    } finally {
      write('\n');
    }
    this.#turns = [...turns, { role: 'assistant', content }];
    if (!isCut) return;
    notify(`The reply was cut ${maxTokens < this.#options.maxTokens ? 'where the context ends' : 'at --max-tokens'}.`);
  }

  /** Forgets the oldest exchanges until there is fair room for a reply. */
  #fit(all: ChatMessage[]): { turns: ChatMessage[]; ids: number[] } {
    const { context, maxTokens, notify } = this.#options;
    for (let turns = all; ; turns = turns.slice(2)) {
      const ids = this.#tokenizer.encodeChat([...this.#opening, ...turns]);
      if (turns.length > 1 && ids.length + Math.min(maxTokens, context / 4) > context) continue;
      if (ids.length >= context) {
        throw new CommandError(
          `That message makes ${ids.length} tokens, which leave no room in a context of ${context}.`,
        );
      }
      if (turns !== all)
        notify(`The context is full, so the oldest ${all.length - turns.length} messages are forgotten.`);
      return { turns, ids };
    }
  }
}
