import { type DType, eye, type Shape, type Tensor } from '@tensorloom/core';
import { type AttentionOptions, attention } from '@tensorloom/core/fused';
import { type Case, comparison } from '../harness/case.js';
import { type Input, input, type Layout, VIEWS, vector } from '../harness/inputs.js';
import type { Trial } from '../harness/trial.js';
import { around, FLOATS, integers, type Sampler, uniform } from '../harness/values.js';

interface Problem extends Omit<AttentionOptions, 'mask' | 'keyLengths'> {
  readonly dtype?: DType;
  /** `[...batch, heads]`. */
  readonly heads?: Shape;
  readonly kvHeads?: Shape;
  readonly queries: number;
  readonly keys: number;
  readonly dim?: number;
  readonly valueDim?: number;
  readonly layout?: Layout;
  readonly q?: Sampler;
  readonly k?: Sampler;
  readonly v?: Sampler;
  readonly mask?: Input;
  readonly keyLengths?: number[];
}

const unit = uniform(-1, 1);
/** Scores of a few units, so that the weights are far from even. */
const wide = uniform(-2, 2);
const mostlyTrue: Sampler = (random) => Number(random() < 0.7);

/** The result is an average of values that are at most 1 in size. */
function trialOf(problem: Problem): Trial {
  const { dtype = 'float32', heads = [2], kvHeads = heads, queries, keys, dim = 16, valueDim = dim, ...rest } = problem;
  const { layout, q = wide, k = wide, v = unit, mask, keyLengths, ...options } = rest;
  const operands = [
    input(dtype, [...heads, queries, dim], q, layout),
    input(dtype, [...kvHeads, keys, dim], k, layout),
    input(dtype, [...kvHeads, keys, valueDim], v, layout),
  ];
  return {
    label: JSON.stringify({ ...options, keyLengths }),
    inputs: [...operands, ...(mask ? [mask] : []), ...(keyLengths ? [vector('int32', keyLengths)] : [])],
    run: ([q, k, v, ...extras]) =>
      attention(q, k, v, { ...options, mask: mask && extras[0], keyLengths: keyLengths && extras.at(-1) }),
    accuracy: 'composite',
    magnitude: 1,
  };
}

function attend(topic: string, problems: Problem[], dtype: DType = 'float32'): Case {
  return comparison(
    'attention',
    dtype,
    topic,
    problems.map((problem) => trialOf({ ...problem, dtype })),
  );
}

export function* attentionCases(): Iterable<Case> {
  yield* sizes();
  yield* combinations();
  yield* masks();
  yield* hiddenValues();
  yield* dropout();
}

function* sizes(): Iterable<Case> {
  const lengths = [1, 2, ...around(16, 32, 64, 128)];
  for (const dtype of FLOATS) {
    yield attend(
      'values',
      [
        { queries: 35, keys: 70 },
        { queries: 1, keys: 70 },
        { queries: 5, keys: 3, dim: 3 },
      ],
      dtype,
    );
  }
  for (const causal of [false, true, 'topLeft'] as const) {
    const suffix = causal === true ? '-causal' : causal ? '-top-left' : '';
    yield attend(
      `queries${suffix}`,
      lengths.map((queries) => ({ heads: [1], queries, keys: 50, causal })),
    );
    yield attend(
      `keys${suffix}`,
      [...lengths, 257].map((keys) => ({ heads: [1], queries: 37, keys, causal })),
    );
  }
  yield attend(
    'square-causal',
    [...lengths, 300].map((length) => ({ heads: [1], queries: length, keys: length, causal: true })),
  );
  yield attend(
    'decoding',
    [1, 255, 1025, 4099].map((keys) => ({ heads: [4], kvHeads: [2], queries: 1, keys, dim: 64, causal: true })),
  );
  yield attend(
    'windows',
    [1, 2, 16, 31, 33, 64, 100].map((window) => ({ heads: [1], queries: 70, keys: 133, causal: true, window })),
  );
  yield attend(
    'head-sizes',
    [1, 4, 31, 32, 33, 64, 65, 80, 128, 256].map((dim) => ({ queries: 19, keys: 35, dim })),
  );
  yield attend(
    'head-sizes',
    [5, 64, 129].map((dim) => ({ queries: 19, keys: 35, dim })),
    'float16',
  );
  yield attend(
    'value-sizes',
    [1, 7, 72].map((valueDim) => ({ queries: 19, keys: 35, valueDim })),
  );
  yield attend(
    'block-sizes',
    [1, 7, 64].map((blockSize) => ({ queries: 9, keys: 20, causal: true, blockSize })),
  );
  yield attend(
    'scales',
    [0, 1, -0.3].map((scale) => ({ queries: 19, keys: 35, scale })),
  );

  const headings = [
    [[], []],
    [[4], [1]],
    [
      [2, 6],
      [2, 2],
    ],
    [
      [3, 2],
      [1, 2],
    ],
    [
      [2, 3, 2],
      [3, 2],
    ],
  ];
  yield attend(
    'heads',
    headings.map(([heads, kvHeads]) => ({ heads, kvHeads, queries: 9, keys: 19 })),
  );
  for (const dtype of ['float32', 'float16'] as const) {
    yield attend(
      'views',
      VIEWS.map((layout) => ({ queries: 19, keys: 35, layout })),
      dtype,
    );
  }
  yield attend('empty', [
    { queries: 0, keys: 5 },
    { queries: 5, keys: 0 },
    { heads: [0, 2], queries: 3, keys: 3 },
  ]);
  yield comparison('attention', 'float32', 'packed-heads', {
    inputs: [input('float32', [2, 35, 3, 4, 16], unit)],
    run: ([packed]) => {
      const [q, k, v] = [0, 1, 2].map((part) => packed.slice(null, null, part).transpose(1, 2));
      return attention(q, k, v, { causal: true });
    },
    accuracy: 'composite',
    magnitude: 1,
  });
  yield comparison('attention', 'float32', 'float16-cache', {
    ...trialOf({ queries: 19, keys: 35 }),
    inputs: [
      input('float32', [2, 19, 16], wide),
      input('float16', [2, 35, 16], wide),
      input('float16', [2, 35, 16], unit),
    ],
  });
}

/** Every option with every other. */
function* combinations(): Iterable<Case> {
  const orders: Record<string, Partial<Problem>> = {
    full: {},
    causal: { causal: true },
    'top-left': { causal: 'topLeft' },
    'causal-window': { causal: true, window: 11 },
    'top-left-window': { causal: 'topLeft', window: 11 },
  };
  const base = { heads: [2, 2], kvHeads: [2, 1], queries: 19, keys: 41, dim: 8 };
  const boolMask = input('bool', [2, 1, 19, 41], mostlyTrue);
  for (const [order, options] of Object.entries(orders)) {
    for (const [kind, mask] of Object.entries({
      no: undefined,
      bool: boolMask,
      float: input('float32', [2, 19, 41]),
    })) {
      const extras = [{}, { softcap: 1.5 }, { keyLengths: [33, 7] }, { softcap: 1.5, keyLengths: [33, 7] }];
      yield attend(
        `${order}-${kind}-mask`,
        extras.map((extra) => ({ ...base, ...options, ...extra, mask })),
      );
    }
  }
  const everything = { ...base, ...orders['causal-window'], softcap: 1.5, keyLengths: [33, 7] };
  yield attend(
    'every-option',
    [boolMask, input('float16', [19, 41])].map((mask) => ({ ...everything, mask })),
    'float16',
  );
}

function* masks(): Iterable<Case> {
  const base = { heads: [2, 2], queries: 19, keys: 70 };
  const shapes = [[70], [19, 1], [2, 1, 1, 70], [2, 19, 70], []];
  yield attend(
    'mask-shapes',
    shapes.map((shape) => ({ ...base, mask: input('bool', shape, mostlyTrue) })),
  );
  const layouts = ['offset-1', 'transposed', 'flipped'] as const;
  yield attend(
    'mask-views',
    layouts.map((layout) => ({ ...base, mask: input('bool', [19, 70], mostlyTrue, layout) })),
  );

  // Row 0 sees nothing, and each later row starts to see four keys earlier, so whole blocks are hidden at first.
  const sees = (index: number) => index % 70 >= 70 - 4 * Math.floor(index / 70);
  yield attend('hidden-rows', [
    { ...base, mask: input('bool', [19, 70], (_, i) => Number(sees(i))) },
    { ...base, mask: input('float32', [19, 70], (_, i) => (sees(i) ? 0 : -Infinity)) },
  ]);
  // Masks as other libraries write them.
  const lowest = [-1e9, -3.4028234663852886e38];
  yield attend(
    'finite-masks',
    lowest.map((low) => ({ ...base, mask: input('float32', [70], (_, i) => (i < 66 ? low : 0)) })),
  );
  const lengths = [
    [0, 70],
    [1, 69],
    [16, 32],
    [64, 65],
    [-3, 1000],
  ];
  yield attend(
    'key-lengths',
    lengths.flatMap((keyLengths) => [false, true].map((causal) => ({ ...base, keyLengths, causal }))),
  );

  // Scores in the hundreds overflow exp, and their last place is 3e-5, so the weights are only good to a few times that.
  const large = trialOf({ ...base, q: integers(-9, 9), k: integers(-9, 9), scale: 1 });
  yield comparison('attention', 'float32', 'beyond-exp', { ...large, magnitude: 8 });
  // The products overflow float16, and the scores are small again.
  yield attend('wide-scores', [{ ...base, q: uniform(-512, 512), k: uniform(-512, 512), scale: 2 ** -18 }], 'float16');
}

/** NaN where it must have no influence, and where it must. */
function* hiddenValues(): Iterable<Case> {
  const base = { heads: [1, 2], queries: 40, keys: 40, dim: 16 };
  const nanAt =
    (isBad: (key: number) => boolean): Sampler =>
    (random, index) =>
      isBad(Math.floor(index / base.dim) % base.keys) ? Number.NaN : unit(random, index);
  const late = nanAt((key) => key >= 21);
  const mask = input('bool', [40], (_, key) => Number(key % 3 !== 0));
  for (const dtype of ['float32', 'float16'] as const) {
    yield attend(
      'nan-past-length',
      [false, true].map((causal) => ({ ...base, k: late, v: late, keyLengths: [21], causal })),
      dtype,
    );
  }
  yield attend('nan-behind-mask', [{ ...base, k: nanAt((key) => key % 3 === 0), mask }]);
  yield attend('nan-in-future', [{ ...base, k: late, causal: true }]);
  yield attend('nan-before-window', [{ ...base, k: nanAt((key) => key === 2), causal: true, window: 5 }]);
  yield attend('nan-in-sight', [
    { ...base, q: nanAt((query) => query === 7) },
    { ...base, k: late },
    { ...base, v: late },
  ]);
}

/** Which weights drop is chance. With the identity for values, the result is the weights, and shows what must hold. */
function* dropout(): Iterable<Case> {
  const weights = ([q, k]: Tensor[], options: AttentionOptions) =>
    attention(q, k, eye(64, { device: q.device }), options);
  const inputs = [input('float32', [64, 8], wide), input('float32', [64, 8], wide)];
  yield comparison('attention', 'float32', 'dropout', {
    inputs,
    run: (operands) => {
      const kept = weights(operands, { dropout: 0.25 });
      const isDropped = kept.equal(0);
      // Twenty standard deviations.
      const isPlausible = isDropped.mean().sub(0.25).abs().less(0.14);
      return [isDropped.where(weights(operands, {}), kept.mul(0.75)), isPlausible, weights(operands, { dropout: 1 })];
    },
    expected: (operands) => {
      const all = weights(operands, {});
      return [all, all.greater(0).all(), all.mul(0)];
    },
    accuracy: 'composite',
  });
}
