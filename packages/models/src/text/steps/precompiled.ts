import type { Config } from '../../model/config.js';
import { type Aligned, type Write, widthAt } from './aligned.js';

/** Python replaces a grapheme of fewer bytes than this as a whole, and a longer one character by character. */
const LONG_GRAPHEME_BYTES = 6;

/** Node 20 takes time in proportion to the whole text for each grapheme, so a text is cut up in windows. */
const WINDOW = 256;

/** Without these, each grapheme that is short enough to matter is one character, which spares the segmenter's time. */
const JOINERS = /\r\n|[\p{M}\p{Cf}\p{Grapheme_Extend}\p{Emoji_Modifier}\u0d4e\u0e33\u0eb3]/u;

/** SentencePiece's normalizer, which is a table of replacements. */
export function precompiledNormalizer(step: Config): (piece: Aligned) => Aligned {
  const replacementOf = readTable(step);
  const segmenter = new Intl.Segmenter('en', { granularity: 'grapheme' });

  /** New characters come from the old ones in turn, and any further ones from the last. */
  const rewrite = (old: string, at: number, write: Write) => {
    const replacement = replacementOf(old);
    let index = 0;
    if (replacement === undefined && old.length > widthAt(old, 0)) {
      for (; index < old.length; index += widthAt(old, index)) {
        rewrite(old.slice(index, index + widthAt(old, index)), at + index, write);
      }
    } else {
      for (const character of replacement ?? old) {
        write(character, at + index);
        index = Math.min(index + widthAt(old, index), old.length - 1);
      }
    }
  };

  const rewriteRun = (text: string, write: Write) => {
    for (let start = 0; start < text.length; ) {
      const window = text.slice(start, start + WINDOW);
      const graphemes = JOINERS.test(window) ? Array.from(segmenter.segment(window), (g) => g.segment) : [...window];
      // The window may have cut its last character in two, and so the grapheme before that short.
      if (start + WINDOW < text.length) graphemes.length = Math.max(1, graphemes.length - 2);
      for (const grapheme of graphemes) {
        rewrite(grapheme, start, write);
        start += grapheme.length;
      }
    }
  };

  // Printable ASCII that the table leaves alone is skipped, but for a character on each side, which may join the rest.
  const printable = Array.from({ length: 95 }, (_, i) => String.fromCharCode(32 + i));
  const runs = printable.some((each) => replacementOf(each) !== undefined) ? /.+/gs : /[ -~]?(?:[^ -~]+[ -~]?)+/g;
  return (piece) => piece.replace(runs, rewriteRun);
}

/**
 * The table is in base 64. It holds the size of a double-array trie over UTF-8 bytes, the trie, and the replacements, each
 * ended by a zero. This gives what the shortest start of a text that is in the table becomes. Python puts that for all of it.
 */
function readTable(step: Config): (text: string) => string | undefined {
  const bytes = Uint8Array.from(atob(step.text('precompiled_charsmap', '')), (letter) => letter.charCodeAt(0));
  const [trieBytes] = new Uint32Array(bytes.buffer, 0, 1);
  const units = new Uint32Array(bytes.buffer, 4, trieBytes / 4);
  const replacements = bytes.subarray(4 + trieBytes);
  const [encoder, decoder] = [new TextEncoder(), new TextDecoder('utf-8', { ignoreBOM: true })];
  const offsetAt = (place: number) => (units[place] >>> 10) << ((units[place] & 0x200) >>> 6);
  const key = new Uint8Array(4 * LONG_GRAPHEME_BYTES);

  return (text) => {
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
}
