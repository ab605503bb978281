// On a software adapter, a case costs little but the compiling of its shaders, which goes with their length.

interface Candidate {
  readonly shaders: readonly string[];
}

/** Numbers mostly count things off, as in `sum3`, so they are blanked. Those of types, as in `f16` and `vec4`, stay. */
const withoutNumbers = (shader: string) => shader.replace(/(?<!\b[fiu]\d?|vec)\d+/g, '#');

/** The shader's name, which tells its variant, and each function, variable and type that it mentions. */
export const wordsOf = (shader: string) => [shader.split('\n', 1)[0], ...withoutNumbers(shader).split(/[^\w#]+/)];

export const linesOf = (shader: string) => withoutNumbers(shader).split(/\n\s*/);

/**
 * Chooses cases that between them have every trait, each time the one with the most new traits for the least new source.
 * It then adds every case that needs no further shader, since those try other sizes and values at almost no cost.
 */
export function chooseCases<Some extends Candidate>(
  cases: readonly Some[],
  traitsOf: (testCase: Some) => Iterable<string>,
): Some[] {
  const compiled = new Set<string>();
  const costOf = ({ shaders }: Some) => shaders.reduce((sum, each) => sum + (compiled.has(each) ? 0 : each.length), 0);
  let open = cases.map((testCase) => ({ testCase, traits: new Set(traitsOf(testCase)) }));
  while (true) {
    open = open.filter(({ traits }) => traits.size > 0);
    if (open.length === 0) return cases.filter((testCase) => costOf(testCase) === 0);
    const worths = open.map(({ testCase, traits }) => traits.size / costOf(testCase));
    const best = open[worths.indexOf(Math.max(...worths))];
    for (const shader of best.testCase.shaders) compiled.add(shader);
    for (const trait of [...best.traits]) for (const { traits } of open) traits.delete(trait);
  }
}
