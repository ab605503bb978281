import { argMax, mean } from './scores.js';

/** A token of a text, with the probability of each label. */
export interface ScoredToken {
  readonly id: number;
  /** Tokens of one word have the same. */
  readonly word: number | null;
  readonly start: number;
  readonly end: number;
  readonly scores: readonly number[];
}

/** Tokens that follow each other and have one label. */
export interface Tagged {
  readonly tokens: ScoredToken[];
  readonly label: string;
  readonly score: number;
}

/** The ways to give a whole word one list of scores, from those of its tokens. */
export const WORD_SCORES = {
  first: (all) => all[0],
  max: (all) => all[argMax(all.map((scores) => scores[argMax(scores)]))],
  average: (all) => all[0].map((_, label) => mean(all.map((scores) => scores[label]))),
} satisfies Record<string, (all: (readonly number[])[]) => readonly number[]>;

/** Gives each token its likeliest label, or each word if there is a way to score words. */
export function tag(tokens: ScoredToken[], labels: readonly string[], way?: keyof typeof WORD_SCORES): Tagged[] {
  return runsOf(tokens, (last, next) => way !== undefined && last.word === next.word).map((run) => {
    const scores = WORD_SCORES[way ?? 'first'](run.map((token) => token.scores));
    const best = argMax(scores);
    return { tokens: run, label: labels[best], score: scores[best] };
  });
}

/**
 * Joins the parts of each entity, and labels it with its type. A label's prefix says that an entity begins there (B), goes on (I),
 * ends (E or L), or has only this part (S or U).
 */
export function group(parts: Tagged[]): Tagged[] {
  const typeOf = ({ label }: Tagged) => label.replace(/^[BIELSU]-/, '');
  const continues = (last: Tagged, next: Tagged) =>
    typeOf(last) === typeOf(next) && !/^[ELSU]-/.test(last.label) && !/^[BSU]-/.test(next.label);
  return runsOf(parts, continues).map((run) => ({
    tokens: run.flatMap(({ tokens }) => tokens),
    label: typeOf(run[0]),
    score: mean(run.map(({ score }) => score)),
  }));
}

function runsOf<Item>(items: Item[], continues: (last: Item, next: Item) => boolean): Item[][] {
  const runs: Item[][] = [];
  for (const [index, item] of items.entries()) {
    if (index > 0 && continues(items[index - 1], item)) runs[runs.length - 1].push(item);
    else runs.push([item]);
  }
  return runs;
}
