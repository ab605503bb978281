const INCOMPLETE = '\uFFFD';

/** Turns tokens into text as they come. A token may end inside a character, and is then held until the rest arrives. */
export class TextStream {
  readonly #decode: (ids: number[]) => string;
  /** Tokens whose text is already out. Some tokenizers spell a token differently when nothing comes before it. */
  #context: number[];
  #held: number[] = [];

  constructor(decode: (ids: number[]) => string, promptIds: number[]) {
    this.#decode = decode;
    this.#context = promptIds;
  }

  /** The text that this token completes, which may be none. */
  push(id: number): string {
    this.#held.push(id);
    const text = this.rest();
    if (text === '' || text.endsWith(INCOMPLETE)) return '';
    this.#context = this.#held;
    this.#held = [];
    return text;
  }

  /** The text of the tokens that are still held, for when no more will come. */
  rest(): string {
    return this.#decode([...this.#context, ...this.#held]).slice(this.#decode(this.#context).length);
  }
}
