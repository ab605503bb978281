import type { GuidanceParser, TokenizerData } from 'transformers-llguidance';
import type { ChatTokenizer } from '../../text/tokenizer.js';
import { tokenBytesOf } from './token-bytes.js';

/** A parser takes about 500 bytes for each token of the vocabulary, so those of one tokenizer stay within 300 MB. */
const MOST_ENTRIES = 600_000;
const MOST_PARSERS = 32;

/** A text that is being written under a grammar, in llguidance's form of Lark. */
export interface Parse {
  readonly grammar: string;
  /** Its tokens so far. They may only grow. */
  ids: readonly number[];
}

interface Slot {
  readonly parser: GuidanceParser;
  holder?: Parse;
  /** How many of the holder's tokens the parser has read. */
  read: number;
}

const pools = /* @__PURE__ */ new WeakMap<ChatTokenizer, Promise<Parsers>>();

/**
 * llguidance's parsers for one tokenizer. Each has its own index of the vocabulary, which takes up to a second to build and
 * cannot be shared. So texts take turns at a few of them, and one that has lost its parser is read again from its start.
 */
export class Parsers {
  /** The id that stands for the end of the text in a mask. It is one past the tokenizer's last. */
  readonly end: number;
  readonly #create: () => Promise<GuidanceParser>;
  readonly #slots: Slot[] = [];
  /** Milliseconds that may still go into reading texts again before one more parser is the better buy. */
  #patience = Infinity;

  static of(tokenizer: ChatTokenizer): Promise<Parsers> {
    const pool = pools.get(tokenizer) ?? Parsers.#start(tokenizer);
    pools.set(tokenizer, pool);
    // A page that failed to fetch the library may try again.
    pool.catch(() => pools.delete(tokenizer));
    return pool;
  }

  static async #start(tokenizer: ChatTokenizer): Promise<Parsers> {
    const { GuidanceParser } = await import('transformers-llguidance');
    const data = dataOf(tokenizer);
    const pool = new Parsers(data.eos_token_id, () => GuidanceParser.create({ type: 'regex', pattern: 'a' }, data));
    await pool.#grow();
    return pool;
  }

  private constructor(end: number, create: () => Promise<GuidanceParser>) {
    this.end = end;
    this.#create = create;
  }

  /** 1 for each token that may come next, by id. It throws llguidance's message, as a string, if the grammar is bad. */
  allowed(parse: Parse): Uint8Array {
    const slot = this.#slots.find(({ holder }) => holder === parse) ?? this.#takeOver(parse);
    this.#catchUp(slot, parse);
    if (!slot.parser.isComplete()) return slot.parser.getTokenMask();
    return new Uint8Array(this.end + 1).fill(1, this.end);
  }

  release(parse: Parse): void {
    for (const slot of this.#slots) if (slot.holder === parse) slot.holder = undefined;
  }

  /** Takes a free parser, or else the one whose text is the quickest to read again. */
  #takeOver(parse: Parse): Slot {
    const worth = ({ holder, read }: Slot) => (holder ? read : -1);
    const slot = this.#slots.reduce((least, other) => (worth(other) < worth(least) ? other : least));
    const [start, wasHeld] = [performance.now(), slot.holder !== undefined];
    Object.assign(slot, { holder: parse, read: 0 });
    slot.parser.reset({ type: 'lark', grammar: parse.grammar });
    this.#catchUp(slot, parse);
    if (wasHeld) this.#patience -= performance.now() - start;
    // If there is no memory for another parser, those that there are go on serving.
    if (this.#patience < 0) this.#grow().catch(() => {});
    return slot;
  }

  #catchUp(slot: Slot, { ids }: Parse): void {
    while (slot.read < ids.length) slot.parser.advance(ids[slot.read++]);
  }

  async #grow(): Promise<void> {
    this.#patience = Infinity;
    const start = performance.now();
    const count = this.#slots.push({ parser: await this.#create(), read: 0 });
    if (count < MOST_PARSERS && (count + 1) * this.end <= MOST_ENTRIES) this.#patience = performance.now() - start;
  }
}

function dataOf(tokenizer: ChatTokenizer): TokenizerData & { eos_token_id: number } {
  // The library reads U+0100 + n as the byte n. That is not how GPT-2's letters go, so each token is spelled anew.
  const letterOf = (byte: number) => (byte < 0x80 ? byte : 0x100 + byte);
  const vocab: Record<string, number> = Object.create(null);
  for (const [id, bytes] of tokenBytesOf(tokenizer)) {
    const spelling = String.fromCharCode(...Array.from(bytes, letterOf));
    // Of two tokens for one letter, models write the piece and not the byte. No UTF-8 has 0xFF, the library's own mark.
    const isSpare = spelling in vocab && tokenizer.tokenOf(id)?.startsWith('<0x');
    if (!isSpare && !bytes.includes(0xff)) vocab[spelling] = id;
  }
  const end = [...tokenizer.vocabulary.values()].reduce((most, id) => Math.max(most, id), 0) + 1;
  const flags = { special: true, single_word: false, lstrip: false, rstrip: false, normalized: false };
  // No other spelling has a letter past U+01FF.
  vocab['∎'] = end;
  return { vocab, eos_token_id: end, added_tokens: [{ id: end, content: '∎', ...flags }] };
}
