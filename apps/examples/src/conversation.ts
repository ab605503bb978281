import { CheckError } from '@tensorloom/core';
import {
  type ChatMessage,
  type ChatTokenizer,
  type DecoderModel,
  type GenerateOptions,
  generate,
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

/** A chat with a model. Its cache lasts from turn to turn, so each turn computes only what is new. */
export class Conversation {
  readonly #model: DecoderModel;
  readonly #tokenizer: ChatTokenizer;
  readonly #options: ConversationOptions;
  readonly #cache;
  /** What the cache is known to hold. */
  #cachedIds: number[] = [];
  #turns: ChatMessage[] = [];

  constructor(model: DecoderModel, tokenizer: ChatTokenizer, options: ConversationOptions) {
    this.#model = model;
    this.#tokenizer = tokenizer;
    this.#options = options;
    this.#cache = model.createCache({ maxLength: options.context });
  }

  /** Writes the reply to a message as it comes, and a line break. A reply that `signal` stops counts as far as it came. */
  async reply(message: string, write: (text: string) => void, signal?: AbortSignal): Promise<void> {
    const { context, temperature, seed, notify } = this.#options;
    const { turns, ids } = this.#fit([...this.#turns, { role: 'user', content: message }]);
    const maxTokens = Math.min(this.#options.maxTokens, context - ids.length);
    // No cache lasts across the length at which a model changes its RoPE, so `generate` is then left to make its own.
    const isCached = ids.length + maxTokens <= (this.#model.rereadsAfter ?? Infinity);
    const unread = ids.slice(isCached ? await this.#keepWhatMatches(ids) : 0);
    const stream = this.#tokenizer.decodeStream({ skipSpecialTokens: true });
    const reply: number[] = [];
    try {
      const options = { cache: isCached ? this.#cache : true, maxTokens, temperature, seed, signal };
      for await (const id of generate(this.#model, unread, options)) {
        reply.push(id);
        write(stream.push(id));
      }
    } catch (error) {
      if (!signal?.aborted || error !== signal.reason) throw error;
    } finally {
      write(`${stream.flush()}\n`);
    }
    if (isCached && reply.length > 0) this.#cachedIds = [...ids, ...reply];
    this.#turns = [
      ...turns,
      { role: 'assistant', content: this.#tokenizer.decode(reply, { skipSpecialTokens: true }) },
    ];
    if (reply.length < maxTokens) return;
    notify(`The reply was cut ${maxTokens < this.#options.maxTokens ? 'where the context ends' : 'at --max-tokens'}.`);
  }

  /** Forgets the oldest exchanges until there is fair room for a reply. */
  #fit(all: ChatMessage[]): { turns: ChatMessage[]; ids: number[] } {
    const { system, context, maxTokens, notify } = this.#options;
    const opening = system === undefined ? [] : [{ role: 'system', content: system }];
    for (let turns = all; ; turns = turns.slice(2)) {
      const ids = this.#tokenizer.encodeChat([...opening, ...turns]);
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

  /** Cuts the cache back to what it shares with `ids`, since a template may respell earlier turns, and gives that length. */
  async #keepWhatMatches(ids: number[]): Promise<number> {
    // The last token is always read, for its logits.
    const shared = ids.findIndex((id, index) => id !== this.#cachedIds[index] || index === ids.length - 1);
    this.#cache.truncate(shared);
    const kept = await this.#cache[0].length.item().catch((error) => {
      // A layer with a window cannot go far back, so the whole chat is read again.
      if (!(error instanceof CheckError)) throw error;
      this.#cache.reset();
      return 0;
    });
    this.#cachedIds = ids.slice(0, kept);
    return kept;
  }
}
