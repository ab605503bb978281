import type { Aligned } from './aligned.js';

const isPrintable = (byte: number) => (byte > 0x20 && byte < 0x7f) || (byte > 0xa0 && byte !== 0xad);

/** GPT-2's letter for each byte. Printable ones stand for themselves, and the others take letters from U+0100 on. */
export function byteLetters(): string[] {
  let spare = 0x100;
  return Array.from({ length: 256 }, (_, byte) => String.fromCharCode(isPrintable(byte) ? byte : spare++));
}

/** Gives the function that spells a text's UTF-8 in those letters. */
export function byteSpeller(): (piece: Aligned) => Aligned {
  const letters = byteLetters();
  const spell = (text: string) => bytesOf(text).reduce((spelt, byte) => spelt + letters[byte], '');
  return (piece) => {
    let spelt = '';
    for (let i = 0; i < piece.text.length; i++) {
      const unit = piece.text.charCodeAt(i);
      if (unit > 0x7f) return piece.map(/[^!-~]/gu, spell);
      spelt += letters[unit];
    }
    return piece.withText(spelt);
  };
}

const UTF8 = /* @__PURE__ */ new TextEncoder();
const SCRATCH = /* @__PURE__ */ new Uint8Array(4);

/** The UTF-8 of one character. */
export function bytesOf(character: string): number[] {
  const { written } = UTF8.encodeInto(character, SCRATCH);
  return [SCRATCH[0], SCRATCH[1], SCRATCH[2], SCRATCH[3]].slice(0, written);
}
