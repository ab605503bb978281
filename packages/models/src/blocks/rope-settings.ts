import type { Config } from '../model/config.js';

/** How RoPE turns queries and keys. */
export interface RopeSettings {
  /** The radians by which each pair turns for each position. If they are too few for a head, its end is left as it is. */
  frequencies: number[];
  /** The factor on what is turned. */
  magnitude: number;
  /** The frequencies for all of a text that has more than `beyond` tokens, as longrope has them. */
  long?: { beyond: number; frequencies: number[] };
}

/** The sizes that RoPE depends on. */
export interface RopeShape {
  headDim: number;
  contextLength: number;
}

interface Unscaled {
  frequencies: number[];
  base: number;
  contextLength: number;
  /** The context before it was stretched. */
  trainedLength: number;
}

/** Every way of stretching a context slows some pairs by `factor`. They differ in which. */
function slowed(frequencies: number[], factor: number, share: (frequency: number, pair: number) => number): number[] {
  return frequencies.map((frequency, pair) => {
    const slow = Math.min(Math.max(share(frequency, pair), 0), 1);
    return frequency * (1 - slow + slow / factor);
  });
}

function dividedBy(options: Config, key: string, frequencies: number[]): number[] {
  const factors = options.numbers(key);
  if (factors?.length !== frequencies.length || factors.includes(0)) {
    return options.refuse(key, `it must be a list of ${frequencies.length} numbers above 0`);
  }
  return frequencies.map((frequency, pair) => frequency / factors[pair]);
}

const unchanged = (_: Config, { frequencies }: Unscaled) => ({ frequencies, magnitude: 1 });

type Scaling = (options: Config, unscaled: Unscaled) => RopeSettings;

const SCALINGS: Record<string, Scaling> = {
  default: unchanged,
  // It sets in only beyond max_position_embeddings, where a model's context ends.
  dynamic: unchanged,

  linear: (options, { frequencies }) => ({
    frequencies: slowed(frequencies, options.positive('factor'), () => 1),
    magnitude: 1,
  }),

  // A GGUF file does not say how its frequencies were scaled, only by how much.
  divided: (options, unscaled) => ({ frequencies: dividedBy(options, 'factors', unscaled.frequencies), magnitude: 1 }),

  llama3(options, { frequencies, trainedLength }) {
    const [fewTurns, manyTurns] = [options.positive('low_freq_factor'), options.positive('high_freq_factor')];
    if (manyTurns < fewTurns) options.refuse('high_freq_factor', 'it must not be below low_freq_factor');
    const share = (frequency: number) =>
      (manyTurns - (frequency * trainedLength) / (2 * Math.PI)) / (manyTurns - fewTurns);
    return { frequencies: slowed(frequencies, options.positive('factor'), share), magnitude: 1 };
  },

  yarn(options, { frequencies, base, contextLength, trainedLength }) {
    const factor = options.positive('factor', contextLength / trainedLength);
    const pairThatTurns = (turns: number) =>
      (frequencies.length * Math.log(trainedLength / (2 * Math.PI * turns))) / Math.log(base);
    const fast = pairThatTurns(options.number('beta_fast', 0) || 32);
    const slow = pairThatTurns(options.number('beta_slow', 0) || 1);
    const whole = options.flag('truncate', true);
    const first = Math.max(whole ? Math.floor(fast) : fast, 0);
    const last = Math.min(whole ? Math.ceil(slow) : slow, 2 * frequencies.length - 1);

    const growth = (rate: number) => 1 + 0.1 * rate * Math.log(Math.max(factor, 1));
    const [rate, sharedRate] = [options.number('mscale', 0), options.number('mscale_all_dim', 0)];
    const usual = rate && sharedRate ? growth(rate) / growth(sharedRate) : growth(1);
    return {
      frequencies: slowed(frequencies, factor, (_, pair) => (pair - first) / (last - first || 0.001)),
      magnitude: options.positive('attention_factor', usual),
    };
  },
};

const longrope: Scaling = (options, { frequencies, contextLength, trainedLength }) => {
  const factor = Math.max(options.positive('factor', contextLength / trainedLength), 1);
  const long = { beyond: trainedLength, frequencies: dividedBy(options, 'long_factor', frequencies) };
  return {
    frequencies: dividedBy(options, 'short_factor', frequencies),
    magnitude: options.positive('attention_factor', Math.sqrt(1 + Math.log(factor) / Math.log(trainedLength))),
    long: contextLength > trainedLength ? long : undefined,
  };
};

/** Reads `rope_theta` and `rope_scaling`, or the `rope_parameters` in which transformers 5 keeps both. */
export function readRope(config: Config, shape: RopeShape): RopeSettings {
  return readScaled(config, shape, SCALINGS, false);
}

/** The same as Phi-3 has it: with `partial_rotary_factor`, and no scaling but longrope, once called `su` or `yarn`. */
export function readLongRope(config: Config, shape: RopeShape): RopeSettings {
  return readScaled(config, shape, { default: unchanged, longrope, su: longrope, yarn: longrope }, true);
}

function readScaled(config: Config, shape: RopeShape, scalings: Record<string, Scaling>, mayBePartial: boolean) {
  const { headDim, contextLength } = shape;
  const options = config.section(config.isOn('rope_scaling') ? 'rope_scaling' : 'rope_parameters');
  config.requireOff('rope_interleaved', 'rope_traditional');
  options.requireOff('mrope_section', 'full_attention', 'sliding_attention');
  const partial = 'partial_rotary_factor';
  for (const place of mayBePartial ? [] : [config, options]) {
    if (place.number(partial, 1) !== 1) place.refuse(partial, 'only 1 is supported');
  }
  const place = options.has(partial) ? options : config;
  const turned = Math.floor(headDim * place.positive(partial, 1));
  if (turned === headDim && turned % 2 !== 0)
    config.refuse('head_dim', `RoPE needs heads of an even size, not ${headDim}`);
  if (turned === 0 || turned > headDim || turned % 2 !== 0) {
    place.refuse(partial, `it must leave RoPE an even part of a head of ${headDim}`);
  }

  const base = options.positive('rope_theta', config.positive('rope_theta', 10_000));
  const frequencies = Array.from({ length: turned / 2 }, (_, pair) => base ** ((-2 * pair) / turned));
  const trained = 'original_max_position_embeddings';
  const trainedLength = config.size(trained, options.size(trained, contextLength));
  // A factor alone does not say how it stretches the context.
  const fallback = options.number('factor', 1) === 1 ? 'default' : undefined;
  const scale = options.choice(
    options.isOn('type') && !options.isOn('rope_type') ? 'type' : 'rope_type',
    scalings,
    fallback,
  );
  return scale(options, { frequencies, base, contextLength, trainedLength });
}
