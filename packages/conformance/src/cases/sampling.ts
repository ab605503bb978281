import { bernoulli, multinomial, randperm } from '@tensorloom/core';
import { type Case, comparison } from '../harness/case.js';
import { input } from '../harness/inputs.js';
import { mixture, oneOf, uniform } from '../harness/values.js';

// With a seed, the draws are the reference's. Whether those have the right distribution is no question for a backend.

export function* samplingCases(): Iterable<Case> {
  yield comparison('randperm', 'int32', 'seeded', {
    inputs: [],
    run: (_, device) => [0, 1, 5000].map((n) => randperm(n, { seed: 3, device })),
  });
  yield comparison('bernoulli', 'float32', 'seeded', {
    inputs: [input('float32', [5000], mixture(uniform(0, 1), oneOf([0, 1])))],
    run: ([p]) => bernoulli(p, { seed: 3 }),
  });
  // The weights are fixed, since for some a draw would fall within the rounding of a quotient or a logarithm.
  const weights = input('float32', [5, 40], (_, index) => (index * 7) % 11);
  for (const replacement of [true, false]) {
    yield comparison('multinomial', 'float32', replacement ? 'with-replacement' : 'without-replacement', {
      inputs: [weights],
      run: ([rows]) => multinomial(rows, 12, { replacement, seed: 3 }),
    });
  }
}
