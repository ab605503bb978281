import { compile, type DType, grad, rand, type Tensor } from '@tensorloom/core';
import { attention } from '@tensorloom/core/fused';
import { borrow } from '../harness/borrow.js';
import { type Case, comparison } from '../harness/case.js';
import { input } from '../harness/inputs.js';
import { normwise, type Trial } from '../harness/trial.js';
import { mostlyTrue, type Problem, trialOf } from './attention-problem.js';

const SIZES = [
  [1, 1],
  [17, 33],
  [33, 17],
  [64, 64],
  [70, 133],
];

export function* attentionGradientCases(): Iterable<Case> {
  const differentiate = (topic: string, problems: Problem[], dtype: DType = 'float32') =>
    comparison(
      'attention',
      dtype,
      `gradient-${topic}`,
      problems.map((problem) => gradientTrialOf({ ...problem, dtype })),
    );
  for (const [order, causal] of Object.entries({ full: false, causal: true, 'top-left': 'topLeft' } as const)) {
    const windows = causal ? [1, 16, 33, 100].map((window) => ({ queries: 70, keys: 133, causal, window })) : [];
    yield differentiate(order, [...SIZES.map(([queries, keys]) => ({ queries, keys, causal })), ...windows]);
  }

  const few = { queries: 19, keys: 35 };
  yield differentiate('head-sizes', [
    { ...few, dim: 64 },
    { ...few, dim: 68, valueDim: 71 },
  ]);
  yield differentiate('shared-heads', [
    { ...few, heads: [4], kvHeads: [1] },
    { ...few, heads: [3, 4], kvHeads: [1, 2], layout: 'transposed' },
  ]);
  yield differentiate('long', [{ heads: [2], queries: 2, keys: 1500, causal: true }]);
  // Both calls are one kernel with several outputs, which `compile` might take for repeated work.
  const twice = grad(([q, k, v]: Tensor[]) =>
    attention(q, k, v)
      .mul(attention(q, k, v))
      .sum(),
  );
  yield comparison('attention', 'float32', 'gradient-compiled', {
    ...gradientTrialOf(few),
    run: (operands) => borrow(compile(twice), (compiled) => compiled(operands)),
    expected: (operands) => twice(operands),
  });

  const everything = { heads: [2, 2], kvHeads: [2, 1], queries: 40, keys: 70, causal: true, window: 30, softcap: 1.5 };
  const options = { ...everything, keyLengths: [61, 20], dropout: 0.25, blockSize: 32 };
  for (const dtype of ['float32', 'float16', 'bfloat16', 'float64'] as const) {
    yield differentiate('every-option', [{ ...options, mask: input('bool', [40, 70], mostlyTrue) }], dtype);
  }
  const shapes = [[2, 40, 70], [70], [40, 1]];
  yield differentiate(
    'float-masks',
    shapes.map((shape) => ({ ...options, mask: input('float32', shape) })),
  );
}

/** By every float input. Each element of the result weighs differently, or a misplaced one would not show. */
export function gradientTrialOf(problem: Problem): Trial {
  const trial = trialOf(problem);
  const count = problem.mask?.dtype.startsWith('float') ? 4 : 3;
  return {
    ...trial,
    run: (operands, device) =>
      grad((tracked: Tensor[]) => {
        const result = trial.run([...tracked, ...operands.slice(count)], device) as Tensor;
        return result.mul(rand(result.shape, { seed: 1, device })).sum();
      })(operands.slice(0, count)),
    magnitude: normwise,
  };
}
