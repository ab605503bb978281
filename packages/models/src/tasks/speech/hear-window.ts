import { scope, tensor } from '@tensorloom/core';
import { alignTokens, type Span } from './alignment.js';
import { decodeWithRetries } from './attempts.js';
import { findBursts } from './bursts.js';
import type { LogMel } from './log-mel.js';
import type { Request } from './options.js';
import { readFloats } from './read.js';
import { splitWindow } from './segments.js';
import type { SpecialTokens } from './special-tokens.js';
import type { SpeechDecoder, SpeechModel } from './speech-model.js';

/** Some text, and the frames of its window between which it is said. */
export interface HeardUtterance extends Span {
  tokens: number[];
  /** Those of each token, if words are to be timed. */
  spans: Span[] | undefined;
}

interface Heard {
  utterances: HeardUtterance[];
  /** How many frames later the next window starts. */
  advance: number;
  language?: string;
}

/** Speech that begins this near the end of a window may be too little to be told from noise. */
const TAIL = 1 / 6;

/** What is said in the window that starts at the frame `seek`. Whisper makes words up where there are none, so it may be nothing. */
export async function hearWindow(model: SpeechModel, mel: LogMel, seek: number, request: Request): Promise<Heard> {
  const { specialTokens: special, melSettings, alignment } = model;
  const frames = Math.min(melSettings.windowFrames, mel.frames - seek);
  if (mel.isSilent(seek)) return { utterances: [], advance: frames };

  const decoder = scope(() => model.listen(mel.window(seek)));
  try {
    const opening = await readOpening(decoder, special);
    // The model can be sure of what it makes up, such as "See you next time!" for a few seconds of hiss. Speech is never
    // steady, so half the doubt is enough for a sound that is.
    const bursts = opening.noSpeech > request.noSpeechThreshold / 2 ? await findBursts(mel, seek) : undefined;
    if (bursts?.length === 0) return { utterances: [], advance: frames };

    const language = request.language ?? opening.language;
    const prompt = promptOf(special, language, request);
    const mayBeSilent = opening.noSpeech > request.noSpeechThreshold;
    const attempt = await decodeWithRetries(decoder, special, prompt, request, mayBeSilent);
    if (!attempt) {
      const tail = Math.ceil(frames * (1 - TAIL));
      const hearsTailAgain = seek + frames < mel.frames && bursts?.some((frame) => frame >= tail);
      return { utterances: [], advance: hearsTailAgain ? tail : frames };
    }

    const { tokens } = attempt;
    const spans =
      alignment && request.timestamps === 'word'
        ? await alignTokens(decoder, alignment, { ...attempt, prompt, frames: mel.framesHeard(seek) })
        : undefined;
    const { utterances, advance } = splitWindow(tokens, special.noTimestamps + 1, frames);
    const heard = utterances.map(({ start, end, places }) => {
      const text = places.filter((place) => tokens[place] < special.end);
      return { start, end, tokens: text.map((at) => tokens[at]), spans: spans && text.map((at) => spans[at]) };
    });
    return { utterances: heard.filter((utterance) => utterance.tokens.length > 0), advance, language };
  } finally {
    decoder.dispose();
  }
}

/**
 * The model's very first token names the language, or says that nobody speaks. The caller's prompt is left out here, since
 * it makes the model expect speech.
 */
async function readOpening(decoder: SpeechDecoder, { start, noSpeech, languages }: SpecialTokens) {
  const [silence, ...spoken] = await readFloats(() => {
    const place = { dtype: 'int32', device: decoder.device } as const;
    const logprobs = decoder
      .forward(tensor([[start]], place))
      .cast('float32')
      .logSoftmax();
    return logprobs.take(tensor([noSpeech, ...languages.values()], place), -1);
  });
  const language: string | undefined = [...languages.keys()][spoken.indexOf(Math.max(...spoken))];
  return { noSpeech: Math.exp(silence), language };
}

function promptOf(special: SpecialTokens, language: string, { prompt, task, timestamps }: Request): number[] {
  const { start, languages, tasks, noTimestamps } = special;
  const controls = [start, languages.get(language), tasks.get(task), timestamps ? undefined : noTimestamps];
  return [...prompt, ...controls.filter((id) => id !== undefined)];
}
