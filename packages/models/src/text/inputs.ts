import { ArgumentError } from '@tensorloom/core';
import type { Tokens } from './encoder.js';
import type { Layout, Slot } from './steps/post-processors.js';
import type { EncodeBatchOptions, EncodedWindow } from './tokenizer.js';

// How the tokens of a text or a pair are cut to length and put between the special tokens that the model expects.

export interface InputFormat {
  readonly layout: Layout;
  /** Whether the model is told which text of a pair each token belongs to. */
  readonly hasTypes: boolean;
  /** Whether a text loses its start, and not its end. */
  readonly cutsLeft: boolean;
  /** A token's spelling, or `undefined` for one that takes the spaces beside it. */
  spellingOf(id: number): string | undefined;
}

/** Where a stretch of a text's tokens starts and ends. */
type Range = readonly [number, number];

/** One text or a pair, on its way to being a model's input. */
export class Input {
  readonly #op: string;
  readonly #format: InputFormat;
  readonly #texts: readonly Tokens[];
  readonly #slots: readonly Slot[];

  constructor(op: string, format: InputFormat, texts: readonly Tokens[], addSpecialTokens = true) {
    const slots = texts.length === 1 ? format.layout.single : format.layout.pair;
    this.#op = op;
    this.#format = format;
    this.#texts = texts;
    this.#slots = addSpecialTokens ? slots : slots.filter((slot) => 'sequence' in slot);
  }

  /** The stretch of each text that stays, if all is to fit in `maxLength`. */
  truncate(maxLength: number, strategy: EncodeBatchOptions['truncation'] = 'longestFirst'): Range[] {
    const room = this.#roomIn(maxLength);
    const kept = this.#texts.map(({ ids }) => ids.length);
    const [first, second = 0] = kept;
    if (first + second > room && strategy === 'longestFirst') {
      // The shorter text keeps up to half, and the longer has the rest.
      const shorter = Math.min(first, second, Math.floor(room / 2));
      [kept[0], kept[1]] = first > second ? [room - shorter, shorter] : [shorter, room - shorter];
    } else if (first + second > room) {
      const cut = strategy === 'onlyFirst' ? 0 : 1;
      kept[cut] = this.#roomFor(cut, maxLength);
    }
    return this.#texts.map(({ ids: { length } }, i) =>
      this.#format.cutsLeft ? [length - kept[i], length] : [0, kept[i]],
    );
  }

  /** Stretches that cover the last text, each sharing `stride` tokens with the one before, beside all of the other text. */
  windows(maxLength: number, stride: number): Range[][] {
    const whole = this.#texts.map(({ ids }): Range => [0, ids.length]);
    if (whole.reduce((sum, [, length]) => sum + length, 0) <= this.#roomIn(maxLength)) return [whole];
    const cut = whole.length - 1;
    const [room, [, length]] = [this.#roomFor(cut, maxLength), whole[cut]];
    if (stride >= room) {
      throw new ArgumentError(
        `${this.#op}: a maxLength of ${maxLength} leaves ${room} tokens for the text to cut, so stride must be less than that, but is ${stride}`,
      );
    }
    return Array.from({ length: 1 + Math.ceil((length - room) / (room - stride)) }, (_, i) => {
      const [start, end] = [i * (room - stride), Math.min(length, i * (room - stride) + room)];
      return whole.with(cut, this.#format.cutsLeft ? [length - end, length - start] : [start, end]);
    });
  }

  ids(ranges: readonly Range[]): number[] {
    return this.#column(
      ranges,
      ({ ids }, i) => ids[i],
      ({ id }) => id,
    );
  }

  tokenTypeIds(ranges: readonly Range[]): number[] {
    const typeOf = ({ type }: Slot) => (this.#format.hasTypes ? type : 0);
    return this.#column(ranges, (_tokens, _i, slot) => typeOf(slot), typeOf);
  }

  offsets(ranges: readonly Range[]): [number, number][] {
    return this.#column(
      ranges,
      (tokens, i, { sequence }) => this.#offsetOf(tokens, i, i === ranges[sequence][0]),
      (): [number, number] => [0, 0],
    );
  }

  window(ranges: readonly Range[]): EncodedWindow {
    const none = () => null;
    return {
      ids: this.ids(ranges),
      tokenTypeIds: this.tokenTypeIds(ranges),
      offsets: this.offsets(ranges),
      sequenceIds: this.#column<0 | 1 | null>(ranges, (_tokens, _i, { sequence }) => sequence, none),
      wordIds: this.#column<number | null>(ranges, ({ words }, i) => words[i], none),
    };
  }

  /** One value for each token of the input. */
  #column<Value>(
    ranges: readonly Range[],
    ofText: (tokens: Tokens, index: number, slot: Slot & { sequence: 0 | 1 }) => Value,
    ofSpecial: (slot: Slot & { id: number }) => Value,
  ): Value[] {
    const values: Value[] = [];
    for (const slot of this.#slots) {
      if ('id' in slot) values.push(ofSpecial(slot));
      else {
        const [start, end] = ranges[slot.sequence];
        for (let i = start; i < end; i++) values.push(ofText(this.#texts[slot.sequence], i, slot));
      }
    }
    return values;
  }

  #offsetOf({ text, ids, starts, ends }: Tokens, index: number, isFirst: boolean): [number, number] {
    const { trimming } = this.#format.layout;
    const [start, end] = [starts[index], ends[index]];
    if (!trimming) return [start, end];
    const piece = this.#format.spellingOf(ids[index]) ?? text.slice(start, end);
    const isSpace = (at: number) => /[Ġ\p{White_Space}]/u.test(piece.charAt(at));
    let [leading, trailing] = [0, 0];
    while (isSpace(leading)) leading++;
    while (isSpace(piece.length - 1 - trailing)) trailing++;
    if (leading === 1 && trimming.keepsFirstSpace && (isFirst || start === 0)) leading = 0;
    // Python counts in characters, and a space that was put before the text takes one of the text's own.
    const characters = [...text.slice(start, end)];
    const from = start + characters.slice(0, leading).join('').length;
    const until = start + characters.slice(0, Math.max(0, characters.length - trailing)).join('').length;
    return [from, end < trailing ? end : Math.max(from, until)];
  }

  /** How many tokens of text fit. */
  #roomIn(maxLength: number): number {
    const specials = this.#slots.filter((slot) => 'id' in slot).length;
    if (maxLength >= specials) return maxLength - specials;
    throw new ArgumentError(`${this.#op}: a maxLength of ${maxLength} has no room for ${specials} special tokens`);
  }

  /** How many tokens of one text fit beside all of the other. */
  #roomFor(cut: number, maxLength: number): number {
    const room = this.#roomIn(maxLength) - (this.#texts[1 - cut]?.ids.length ?? 0);
    if (room > 0) return room;
    throw new ArgumentError(
      `${this.#op}: a maxLength of ${maxLength} has no room for the ${cut === 0 ? 'first' : 'second'} text, since the rest takes ${maxLength - room} tokens`,
    );
  }
}
