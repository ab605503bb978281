import type { Config } from '../../model/config.js';
import { byteLetters } from './bytes.js';
import { type Builders, build, partsOf, patternOf, prependSchemeOf } from './definition.js';

// Each decoder works on a stream, so that decoding a token at a time and all at once cannot differ.

/** Takes strings one by one, until `end`. */
interface Sink {
  push(text: string): void;
  end?(): void;
}

/** One step for one stream. It hands on its results as soon as no later token can change them. */
type Stage = (emit: (text: string) => void) => Sink;

interface Decoder {
  /** The step on tokens. */
  readonly stage: Stage;
  /** The step on one long token that arrives in pieces, which is what follows a decoder that `fuses`. */
  readonly fused?: Stage;
  readonly fuses?: boolean;
}

const each =
  (change: (token: string, isFirst: boolean) => string): Stage =>
  (emit) => {
    let count = 0;
    return { push: (token) => emit(change(token, count++ === 0)) };
  };

/** Replaces `from` in a stream of text, holding back an end that may turn out to start it. */
const replacing =
  (from: string, to: string): Stage =>
  (emit) => {
    let held = '';
    return {
      push(text) {
        const parts = (held + text).split(from);
        const last = parts.pop() ?? '';
        let keep = Math.max(0, last.length - from.length + 1);
        while (!from.startsWith(last.slice(keep))) keep++;
        held = last.slice(keep);
        emit([...parts, last.slice(0, keep)].join(to));
      },
      end: () => emit(held),
    };
  };

/** Takes up to `start` and `stop` of a character off the ends of a stream of text. */
const stripping =
  (character: string, start: number, stop: number): Stage =>
  (emit) => {
    let [left, held] = [start, ''];
    return {
      push(piece) {
        let text = held + piece;
        for (; left > 0 && text.startsWith(character); left--) text = text.slice(character.length);
        if (text) left = 0;
        let end = text.length;
        for (let i = 0; i < stop && text.endsWith(character, end); i++) end -= character.length;
        held = text.slice(end);
        emit(text.slice(0, end));
      },
    };
  };

const joining: Stage = (emit) => {
  let text = '';
  return { push: (piece) => (text += piece), end: () => emit(text) };
};

/** The spaces that transformers takes out, in its order. */
const STRAY_SPACES = [' .', ' ?', ' !', ' ,', " ' ", " n't", " 'm", " 's", " 've", " 're"];

const cleanUp = (token: string) =>
  STRAY_SPACES.reduce((text, stray) => text.replaceAll(stray, stray.trim()), token).replaceAll(' do not', " don't");

function byteLevel(): Stage {
  const bytes = new Map(byteLetters().map((letter, byte) => [letter, byte]));
  return (emit) => {
    // A U+FEFF that the model wrote is no byte order mark.
    const utf8 = new TextDecoder('utf-8', { ignoreBOM: true });
    return {
      push(token) {
        const spelt = Array.from(token, (letter) => bytes.get(letter) ?? -1);
        // An added token may have other letters, and is then plain text.
        emit(spelt.includes(-1) ? utf8.decode() + token : utf8.decode(new Uint8Array(spelt), { stream: true }));
      },
      end: () => emit(utf8.decode()),
    };
  };
}

/** A run of byte tokens waits for its end, since one bad byte turns all of it into U+FFFD. */
const byteFallback: Stage = (emit) => {
  const utf8 = new TextDecoder('utf-8', { ignoreBOM: true, fatal: true });
  const run: number[] = [];
  const end = () => {
    const bytes = new Uint8Array(run.splice(0));
    try {
      if (bytes.length > 0) emit(utf8.decode(bytes));
    } catch {
      for (const _ of bytes) emit('\ufffd');
    }
  };
  return {
    push(token) {
      if (/^<0x[\da-fA-F]{2}>$/.test(token)) return void run.push(Number(token.slice(1, -1)));
      if (run.length > 0) end();
      emit(token);
    },
    end,
  };
};

const DECODERS: Builders<Decoder | Decoder[]> = {
  BPEDecoder(step) {
    const suffix = step.text('suffix', '</w>');
    const stage: Stage = (emit) => {
      let held: string | undefined;
      const release = (space: string) => held !== undefined && emit(held.replaceAll(suffix, space));
      return {
        push(token) {
          release(' ');
          held = token;
        },
        end: () => release(''),
      };
    };
    return { stage };
  },
  ByteFallback: () => ({ stage: byteFallback }),
  ByteLevel: () => ({ stage: byteLevel(), fuses: true }),
  CTC(step) {
    const [pad, delimiter] = [step.text('pad_token', '<pad>'), step.text('word_delimiter_token', '|')];
    const cleans = step.flag('cleanup', true);
    const stage: Stage = (emit) => {
      let last: string | undefined;
      return {
        push(token) {
          const text = token === last ? '' : token.replaceAll(pad, '');
          last = token;
          if (text) emit(cleans ? cleanUp(text).replaceAll(delimiter, ' ') : text);
        },
      };
    };
    return { stage };
  },
  Fuse: () => ({ stage: each((token) => token), fused: each((token) => token), fuses: true }),
  Metaspace(step) {
    const [mark, prepends] = [step.text('replacement', '▁'), prependSchemeOf(step) !== 'never'];
    return { stage: each((token, isFirst) => token.replaceAll(mark, isFirst && prepends ? '' : ' ')) };
  },
  async Replace(step) {
    const [pattern, content] = [await patternOf(step), step.text('content', '')];
    const plain = step.section('pattern').text('String', '');
    const stage = each((token) => token.replace(pattern, () => content));
    return { stage, fused: plain ? replacing(plain, content) : undefined };
  },
  Sequence: async (step) => (await Promise.all(partsOf(step, 'decoders').map((part) => build(part, DECODERS)))).flat(),
  Strip(step) {
    const fused = stripping(step.text('content', ' '), step.count('start', 0), step.count('stop', 0));
    return { stage: (emit) => ({ push: (token) => fused(emit).push(token) }), fused };
  },
  WordPiece(step) {
    const [prefix, cleans] = [step.text('prefix', '##'), step.flag('cleanup', true)];
    const stage = each((token, isFirst) => {
      const text = isFirst ? token : token.startsWith(prefix) ? token.slice(prefix.length) : ` ${token}`;
      return cleans ? cleanUp(text) : text;
    });
    return { stage };
  },
};

/** Turns a stream of tokens into text. Each call gives the text that has become certain. */
export interface TokenDecoder {
  push(token: string): string;
  end(): string;
}

/** Gives the function that starts a stream. */
export async function decoderOf(step: Config, cleansSpaces: boolean): Promise<() => TokenDecoder> {
  const spaced: Decoder = { stage: each((token, isFirst) => (isFirst ? token : ` ${token}`)) };
  const decoders = step.keys().length === 0 ? [spaced] : [await build(step, DECODERS)].flat();
  const stages = decoders.flatMap(({ stage, fused }, index) =>
    decoders.slice(0, index).some(({ fuses }) => fuses) ? (fused ?? [joining, stage]) : stage,
  );
  if (cleansSpaces) stages.push(...STRAY_SPACES.map((stray) => replacing(stray, stray.trim())));

  return () => {
    const ready: string[] = [];
    const sinks: Sink[] = [{ push: (text) => ready.push(text) }];
    for (const stage of stages.toReversed()) sinks.unshift(stage(sinks[0].push));
    return {
      push(token) {
        sinks[0].push(token);
        return ready.splice(0).join('');
      },
      end() {
        for (const sink of sinks) sink.end?.();
        return ready.splice(0).join('');
      },
    };
  };
}
