/**
 * A text on its way through the normalizer and the pre-tokenizer, which knows where each of its UTF-16 units came from.
 * Slices share their spans, and a text that no step has shifted needs none.
 */
export class Aligned {
  readonly text: string;
  /** A start and an end in the original for each unit. */
  readonly #spans: readonly number[] | undefined;
  /** Where this text begins in the spans, or without them in the original. */
  readonly #shift: number;

  constructor(text: string, spans?: readonly number[], shift = 0) {
    this.text = text;
    this.#spans = spans;
    this.#shift = shift;
  }

  /** Where the unit at `index` starts in the original. */
  startOf(index: number): number {
    return this.#spans ? this.#spans[2 * (this.#shift + index)] : this.#shift + index;
  }

  /** Where the unit at `index` ends in the original. */
  endOf(index: number): number {
    return this.#spans ? this.#spans[2 * (this.#shift + index) + 1] : this.#shift + index + 1;
  }

  slice(start: number, end = this.text.length): Aligned {
    return new Aligned(this.text.slice(start, end), this.#spans, this.#shift + start);
  }

  /** Takes a text in which each unit stands for the one in its place. */
  withText(text: string): Aligned {
    return new Aligned(text, this.#spans, this.#shift);
  }

  /** Replaces each match of a global pattern by what `rewrite` writes for it. */
  replace(pattern: RegExp, rewrite: (match: string, write: Write) => void): Aligned {
    const spans: number[] = [];
    let [text, kept, at] = ['', 0, -1];
    const keepUntil = (end: number) => {
      text += this.text.slice(kept, end);
      for (; kept < end; kept++) spans.push(this.startOf(kept), this.endOf(kept));
    };
    const write: Write = (part, index) => {
      const [first, last] = characterAt(this.text, Math.max(0, at + index));
      text += part;
      for (let i = 0; i < part.length; i++) spans.push(this.startOf(first), this.endOf(last));
    };
    forEachMatch(this.text, pattern, (start, end) => {
      keepUntil(start);
      [at, kept] = [start, end];
      rewrite(this.text.slice(start, end), write);
    });
    if (at < 0) return this;
    keepUntil(this.text.length);
    return new Aligned(text, spans);
  }

  /** Replaces each character that a global pattern matches. */
  map(pattern: RegExp, change: (character: string) => string): Aligned {
    return this.replace(pattern, (character, write) => write(change(character), 0));
  }

  /** The prefix counts as part of the first character. An empty text stays empty. */
  prepend(prefix: string): Aligned {
    return this.map(/^./gsu, (first) => prefix + first);
  }
}

/** Writes `text` as coming from the character at `index` of the match. */
export type Write = (text: string, index: number) => void;

/** As `matchAll`, which is several times slower on short texts because it copies the pattern. */
export function forEachMatch(text: string, pattern: RegExp, visit: (start: number, end: number) => void): void {
  for (let from = 0; from <= text.length; ) {
    pattern.lastIndex = from;
    const match = pattern.exec(text);
    if (!match) return;
    const end = match.index + match[0].length;
    from = end > match.index ? end : end + widthAt(text, end);
    visit(match.index, end);
  }
}

/** How many units the character that starts at `index` has. */
export function widthAt(text: string, index: number): number {
  return (text.charCodeAt(index) & 0xfc00) === 0xd800 ? 2 : 1;
}

/** The first and last unit of the character that the unit at `index` belongs to. */
function characterAt(text: string, index: number): [number, number] {
  const first = index > 0 && widthAt(text, index - 1) === 2 ? index - 1 : index;
  return [first, first + widthAt(text, first) - 1];
}
