import { ArgumentError } from '@tensorloom/core';
import { checkRules, describe, isWhole, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { TokenDecoder } from './steps/decoders.js';
import type { DecodeOptions, DecodeStream, DecodeStreamOptions } from './tokenizer.js';

const OPTIONS = { skipSpecialTokens: RULES.flag };
const STREAM_OPTIONS = { ...OPTIONS, after: ['a list of ids', Array.isArray] as Rule };

/** Decodes ids all at once or as they come. `spellingOf` gives `undefined` for an id that is to be left out. */
export function decodingOf(
  startDecoder: () => TokenDecoder,
  spellingOf: (id: number, skipsSpecial: boolean) => string | undefined,
) {
  function streamOf(op: string, skipsSpecial = false): DecodeStream {
    let decoder = startDecoder();
    return {
      push(id) {
        if (!isWhole(id, 0)) throw new ArgumentError(`${op}: ${describe(id)} is not an id of this tokenizer`);
        // A model's vocabulary is often padded to a round size, and the ids there have no text.
        const spelling = spellingOf(id, skipsSpecial);
        return spelling === undefined ? '' : decoder.push(spelling);
      },
      flush() {
        const rest = decoder.end();
        decoder = startDecoder();
        return rest;
      },
    };
  }

  function decode(ids: Iterable<number>, options: DecodeOptions): string {
    checkRules('decode', options, OPTIONS);
    if (typeof ids?.[Symbol.iterator] !== 'function') {
      throw new ArgumentError(`decode takes a list of ids, but got ${describe(ids)}`);
    }
    const { push, flush } = streamOf('decode', options.skipSpecialTokens);
    return Array.from(ids, push).join('') + flush();
  }

  function decodeStream(options: DecodeStreamOptions = {}): DecodeStream {
    checkRules('decodeStream', options, STREAM_OPTIONS);
    const { after = [], skipSpecialTokens } = options;
    const { push, flush } = streamOf('decodeStream', skipSpecialTokens);
    // The stream may still hold the end of the earlier text, which is dropped when it comes out.
    const given = after.map(push).join('');
    let held = decode(after, { skipSpecialTokens }).slice(given.length);
    const lessHeld = (text: string) => {
      let same = 0;
      for (const character of text) {
        if (!held.startsWith(character, same)) break;
        same += character.length;
      }
      held = same === text.length ? held.slice(same) : '';
      return text.slice(same);
    };
    return { push: (id) => lessHeld(push(id)), flush: () => lessHeld(flush()) };
  }
  return { decode, decodeStream };
}
