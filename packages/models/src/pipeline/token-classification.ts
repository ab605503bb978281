import { oneOf, RULES, type Rule } from '@tensorloom/core/toolkit';
import type { ClassifierModel } from '../model/classifier-model.js';
import type { EncodedWindow } from '../text/tokenizer.js';
import { BATCH_RULES, type BatchOptions, mapGently, runInBatches, tokenLimit } from './batches.js';
import { type OneOrMany, oneOrMany, type Parts, readInputs, readOptions } from './call.js';
import { group, type ScoredToken, type Tagged, tag, WORD_SCORES } from './entities.js';
import { softmax } from './scores.js';

/** `'simple'` groups tokens by their own labels. The others first give each word one label. */
export type AggregationStrategy = 'simple' | keyof typeof WORD_SCORES;

/** Options of a `token-classification` pipeline. */
export interface TokenClassificationOptions extends BatchOptions {
  /** How tokens are grouped into entities. Default: `'none'`. */
  aggregation_strategy?: AggregationStrategy | 'none';
  /** Labels, or types of entities, that are left out. Default: `['O']`. */
  ignore_labels?: readonly string[];
  /** How many tokens two windows of a long text share. Default: a quarter of a window. */
  stride?: number;
}

/** Something that a model found. `text.slice(start, end)` is how the text spells it. */
export interface Finding {
  /** As the tokenizer spells it. */
  word: string;
  score: number;
  start: number;
  end: number;
}

/** A token with its likeliest label. */
export interface LabelledToken extends Finding {
  entity: string;
  /** Its place among the ids of the whole text. */
  index: number;
}

/** Tokens that belong together, with their type and mean score. */
export interface Entity extends Finding {
  entity_group: string;
}

/** Labels each token, or with an `aggregation_strategy` finds whole entities. */
export interface TokenClassifier {
  <Texts extends string | readonly string[]>(
    texts: Texts,
    options?: TokenClassificationOptions & { aggregation_strategy?: 'none' },
  ): Promise<OneOrMany<Texts, LabelledToken[]>>;
  <Texts extends string | readonly string[]>(
    texts: Texts,
    options: TokenClassificationOptions & { aggregation_strategy: AggregationStrategy },
  ): Promise<OneOrMany<Texts, Entity[]>>;
  <Texts extends string | readonly string[]>(
    texts: Texts,
    options: TokenClassificationOptions,
  ): Promise<OneOrMany<Texts, LabelledToken[] | Entity[]>>;
}

export function create(parts: Parts<ClassifierModel>): TokenClassifier {
  const { task, model, tokenizer } = parts;
  const maxLength = tokenLimit(parts);
  const rules: Record<keyof TokenClassificationOptions, Rule> = {
    ...BATCH_RULES,
    aggregation_strategy: oneOf(['none', 'simple', ...Object.keys(WORD_SCORES)]),
    ignore_labels: ['a list of strings', (value) => Array.isArray(value) && value.every(RULES.text[1])],
    stride: RULES.whole,
  };

  function findingOf(text: string, { tokens, score }: Tagged): Finding {
    const [start, end] = [tokens[0].start, tokens[tokens.length - 1].end];
    const ids = tokens.map(({ id }) => id);
    const isSpellable = ids.every((id) => id !== tokenizer.specialIds.unk);
    return { score, word: isSpellable ? tokenizer.decode(ids) : text.slice(start, end), start, end };
  }

  return (async (given: string | readonly string[], chosen?: TokenClassificationOptions) => {
    const options = readOptions(task, chosen, rules);
    const { aggregation_strategy: strategy = 'none', stride = Math.floor(maxLength / 4) } = options;
    const ignored = new Set(options.ignore_labels ?? ['O']);
    const texts = readInputs(task, given, RULES.text);
    const windows = await mapGently(texts, options, (text) => tokenizer.encodeWindows(text, { maxLength, stride }));
    const logits = (await runInBatches(parts, windows.flat(), options)).values();

    const results = await mapGently([...texts.entries()], options, ([place, text]) => {
      const tokens = joinWindows(windows[place], logits, stride);
      if (strategy !== 'none') {
        return group(tag(tokens, model.labels, strategy === 'simple' ? undefined : strategy))
          .filter(({ label }) => !ignored.has(label))
          .map((entity) => ({ entity_group: entity.label, ...findingOf(text, entity) }));
      }
      const first = windows[place][0].sequenceIds.indexOf(0);
      return tag(tokens, model.labels).flatMap((token, index) =>
        ignored.has(token.label) ? [] : { entity: token.label, index: first + index, ...findingOf(text, token) },
      );
    });
    return oneOrMany(given, results);
  }) as TokenClassifier;
}

/** Each token once. One that two windows share is scored by the window in which it is further from the edge. */
function joinWindows(windows: EncodedWindow[], logits: Iterator<Float32Array[]>, stride: number): ScoredToken[] {
  return windows.flatMap(({ ids, offsets, wordIds, sequenceIds }, index) => {
    const own: Float32Array[] = logits.next().value;
    const places = [...ids.keys()].filter((place) => sequenceIds[place] === 0);
    const from = index === 0 ? 0 : Math.floor(stride / 2);
    const to = places.length - (index === windows.length - 1 ? 0 : Math.ceil(stride / 2));
    return places.slice(from, to).map((place) => {
      const [start, end] = offsets[place];
      return { id: ids[place], word: wordIds[place], start, end, scores: softmax(own[place]) };
    });
  });
}
