/** Python replaces a grapheme of fewer bytes than this as a whole, and a longer one character by character. */
const LONG_GRAPHEME_BYTES = 6;

/** Node 20 takes time in proportion to the whole text for each grapheme, so a text is cut up in windows. */
const WINDOW = 256;

/**
 * SentencePiece's normalizer, from its table in base 64. That holds the size of a double-array trie over UTF-8 bytes, the
 * trie, and the replacements, each ended by a zero.
 */
export function precompiledNormalizer(table: string): (text: string) => string {
  const bytes = Uint8Array.from(atob(table), (letter) => letter.charCodeAt(0));
  const [trieBytes] = new Uint32Array(bytes.buffer, 0, 1);
  const units = new Uint32Array(bytes.buffer, 4, trieBytes / 4);
  const replacements = bytes.subarray(4 + trieBytes);
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder('utf-8', { ignoreBOM: true })];
  const segmenter = new Intl.Segmenter('en', { granularity: 'grapheme' });
  const offsetAt = (place: number) => (units[place] >>> 10) << ((units[place] & 0x200) >>> 6);

  const key = new Uint8Array(4 * LONG_GRAPHEME_BYTES);
  /** What the shortest start of a short `text` that is in the table becomes. Python puts that for all of it. */
  const replacementOf = (text: string): string | undefined => {
    const { written } = encoder.encodeInto(text, key);
    if (written >= LONG_GRAPHEME_BYTES) return undefined;
    for (let i = 0, place = offsetAt(0); i < written && key[i] !== 0; i++) {
      place ^= key[i];
      const unit = units[place];
      if ((unit & 0x800000ff) !== key[i]) break;
      place ^= offsetAt(place);
      if ((unit & 0x100) === 0) continue;
      const start = units[place] & 0x7fffffff;
      return decoder.decode(replacements.subarray(start, replacements.indexOf(0, start)));
    }
    return undefined;
  };
  const byCharacter = (text: string) => Array.from(text, (letter) => replacementOf(letter) ?? letter).join('');

  return (text) => {
    // In plain ASCII each character is a grapheme, which spares the segmenter's time.
    if (/^[ -~\n\t]*$/.test(text)) return byCharacter(text);
    let result = '';
    for (let start = 0; start < text.length; ) {
      const graphemes = Array.from(segmenter.segment(text.slice(start, start + WINDOW)), ({ segment }) => segment);
      // The window may have cut its last character in two, and so the grapheme before that short.
      if (start + WINDOW < text.length) graphemes.length = Math.max(1, graphemes.length - 2);
      for (const grapheme of graphemes) {
        result += replacementOf(grapheme) ?? byCharacter(grapheme);
        start += grapheme.length;
      }
    }
    return result;
  };
}
