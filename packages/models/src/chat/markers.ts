/** Where the longest end of `text` starts that may yet grow into one of the markers, or the text's length if none may. */
export function startOfPartial(text: string, markers: readonly string[]): number {
  let start = text.length;
  for (const marker of markers) {
    let at = text.indexOf(marker[0], Math.max(0, text.length - marker.length + 1));
    while (at >= 0 && at < start && !marker.startsWith(text.slice(at))) at = text.indexOf(marker[0], at + 1);
    if (at >= 0) start = Math.min(start, at);
  }
  return start;
}

/** Cuts a stream of text before its first stop string. It holds back what may be the start of one. */
export class StopStrings {
  isHit = false;
  readonly #stops: readonly string[];
  #held = '';

  constructor(stops: readonly string[]) {
    this.#stops = stops;
  }

  /** The text that is now known to come before any stop string. */
  push(piece: string): string {
    if (this.isHit) return '';
    const text = this.#held + piece;
    // The one that ends first counts, so that the result does not depend on how the text falls into tokens.
    const [first] = this.#stops
      .map((stop) => ({ start: text.indexOf(stop), length: stop.length }))
      .filter(({ start }) => start >= 0)
      .sort((a, b) => a.start + a.length - (b.start + b.length) || a.start - b.start);
    this.isHit = first !== undefined;
    const end = first?.start ?? startOfPartial(text, this.#stops);
    this.#held = this.isHit ? '' : text.slice(end);
    return text.slice(0, end);
  }

  /** What is held back, for when no more text will come. */
  flush(): string {
    return this.#held;
  }
}
