import { ArgumentError, LimitError } from '@tensorloom/core';
import { isWhole, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { ClassifierModel } from '../model/classifier-model.js';
import type { EncodedWindow } from '../text/tokenizer.js';
import { BATCH_RULES, type BatchOptions, mapGently, runInBatches, tokenLimit } from './batches.js';
import { type OneOrMany, type Parts, readInputs, readOptions, type Texts } from './call.js';
import { byScore, softmax } from './scores.js';

/** Options of a `question-answering` pipeline. */
export interface QuestionAnsweringOptions extends BatchOptions {
  /** How many answers to give for each question. Above 1, they come as a list. Default: 1. */
  top_k?: number;
  /** The most tokens in an answer. Default: 15. */
  max_answer_len?: number;
  /** Whether the empty answer competes, for a model that was trained to tell when there is none. Default: `false`. */
  handle_impossible_answer?: boolean;
  /** Whether an answer is widened to whole words. Default: `true`. */
  align_to_words?: boolean;
  /** The tokens in a window, with the question. Default: 384, or fewer if the model takes fewer. */
  max_seq_len?: number;
  /** How many tokens two windows of a long context share. Default: 128 or half a window, or fewer beside a long question. */
  doc_stride?: number;
}

/** `answer` is `context.slice(start, end)`. */
export interface Answer {
  answer: string;
  score: number;
  start: number;
  end: number;
}

/** Finds the answer to a question in its context. A list of questions takes one context, or one for each. */
export interface QuestionAnswerer {
  <Questions extends Texts>(
    questions: Questions,
    contexts: Questions extends string ? string : Texts,
    options?: QuestionAnsweringOptions & { top_k?: 1 },
  ): Promise<OneOrMany<Questions, Answer>>;
  <Questions extends Texts>(
    questions: Questions,
    contexts: Questions extends string ? string : Texts,
    options: QuestionAnsweringOptions,
  ): Promise<OneOrMany<Questions, Answer[]>>;
}

export function create(parts: Parts<ClassifierModel>): QuestionAnswerer {
  const { task, tokenizer } = parts;
  const limit = tokenLimit(parts);
  const rules: Record<keyof QuestionAnsweringOptions, Rule> = {
    ...BATCH_RULES,
    top_k: RULES.count,
    max_answer_len: RULES.count,
    handle_impossible_answer: RULES.flag,
    align_to_words: RULES.flag,
    max_seq_len: [`a whole number from 1 to ${limit}`, (value) => isWhole(value, 1) && (value as number) <= limit],
    doc_stride: RULES.whole,
  };

  function windowsOf([question, context]: string[], options: QuestionAnsweringOptions): EncodedWindow[] {
    const { max_seq_len: maxLength = Math.min(limit, 384), doc_stride: given } = options;
    const room = maxLength - tokenizer.encodeBatch([question], { pairs: [''] }).ids[0].length;
    if (room < 1) {
      const reason = `which leaves no room for the context in a window of ${maxLength}`;
      throw new LimitError(`${task}: the question has ${maxLength - room} tokens, ${reason}`);
    }
    // Beside a long question, the usual overlap would leave each window little that is new.
    const usual = Math.min(128, Math.floor(maxLength / 2));
    const stride = given ?? (usual < 0.9 * room ? usual : Math.floor(room / 2));
    return tokenizer.encodeWindows(question, { pair: context, maxLength, stride });
  }

  return (async (questions: Texts, contexts: Texts, chosen?: QuestionAnsweringOptions) => {
    const options = readOptions(task, chosen, rules);
    const { top_k: count = 1 } = options;
    const pairs = readPairs(task, questions, contexts);
    const windows = await mapGently(pairs, options, (pair) => windowsOf(pair, options));
    const logits = (await runInBatches(parts, windows.flat(), options)).values();

    const results = await mapGently([...pairs.entries()], options, ([place, [, context]]) => {
      const readings = windows[place].map((window) => read(window, logits.next().value ?? [], options));
      const spans = readings.flatMap((reading) => reading.spans);
      // The context has no answer only if none of its windows has one.
      const none = { start: 0, end: 0, score: readings.reduce((least, { empty }) => Math.min(least, empty), 1) };
      if (options.handle_impossible_answer || spans.length === 0) spans.push(none);
      const answers = best(spans, count).map((span) => ({ answer: context.slice(span.start, span.end), ...span }));
      return count === 1 ? answers[0] : answers;
    });
    return Array.isArray(questions) ? results : results[0];
  }) as QuestionAnswerer;
}

function readPairs(task: string, given: Texts, sources: Texts): string[][] {
  const questions = readInputs(`${task}'s question`, given, RULES.text);
  const contexts = readInputs(`${task}'s context`, sources, RULES.text);
  if (!Array.isArray(sources)) return questions.map((question) => [question, contexts[0]]);
  if (Array.isArray(given) && questions.length === contexts.length) {
    return questions.map((question, index) => [question, contexts[index]]);
  }
  throw new ArgumentError(`${task}: a list of ${contexts.length} contexts needs a list of as many questions`);
}

type Span = Omit<Answer, 'answer'>;

/** A window's best spans, and the score of its having none. */
function read(window: EncodedWindow, logits: Float32Array[], options: QuestionAnsweringOptions) {
  const { top_k: count = 1, max_answer_len: longest = 15, align_to_words: takesWords = true } = options;
  const { offsets, wordIds, sequenceIds } = window;
  const places = [...sequenceIds.keys()].filter((place) => sequenceIds[place] === 1);
  // A model points at the very first token when it sees no answer, so that one shares in the probability.
  const [[noStart, ...starts], [noEnd, ...ends]] = [0, 1].map((side) =>
    softmax([0, ...places].map((place) => logits[place][side])),
  );
  const words = places.map((place) => (takesWords ? wordIds[place] : place));
  const lefts = words.map((word) => offsets[places[words.indexOf(word)]][0]);
  const rights = words.map((word) => offsets[places[words.lastIndexOf(word)]][1]);
  const spans = starts.flatMap((start, first) =>
    ends
      .slice(first, first + longest)
      .map((end, step) => ({ score: start * end, start: lefts[first], end: rights[first + step] })),
  );
  return { spans: best(spans, count), empty: noStart * noEnd };
}

/** Two windows, or two tokens of one word, may lead to the same stretch of text. It counts once, with its best score. */
function best(spans: Span[], count: number): Span[] {
  const chosen = new Map<string, Span>();
  for (const span of spans.sort(byScore)) {
    const place = `${span.start} ${span.end}`;
    if (!chosen.has(place)) chosen.set(place, span);
    if (chosen.size === count) break;
  }
  return [...chosen.values()];
}
