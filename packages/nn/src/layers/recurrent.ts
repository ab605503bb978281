import {
  arange,
  check,
  concat,
  DTypeError,
  ShapeError,
  scope,
  stack,
  type Tensor,
  type Variable,
  where,
  zeros,
} from '@tensorloom/core';
import { checkChance, dropout } from '@tensorloom/core/fused';
import {
  autocast,
  checkEach,
  checkOptions,
  formatShape,
  isFloat,
  RULES,
  range,
  TENSOR,
} from '@tensorloom/core/toolkit';
import { Module } from '../module.js';
import { linear } from './linear.js';
import { type LayerOptions, parameterMaker, uniform } from './parameter.js';

/** Options of {@link GRU} and {@link LSTM}. */
export interface RecurrentOptions extends LayerOptions {
  /** How many layers are stacked, each reading the outputs of the one before. Default: 1. */
  numLayers?: number;
  /** Default: `true`. */
  bias?: boolean;
  /** Whether inputs and outputs are `[batch, sequence, ...]`, and not `[sequence, batch, ...]`. Default: `false`. */
  batchFirst?: boolean;
  /** The chance of dropout between layers, in training mode. Default: 0. */
  dropout?: number;
  /** Whether each layer also reads the sequence backwards, and joins the two outputs. Default: `false`. */
  bidirectional?: boolean;
}

/** The last argument of a recurrent layer's `forward`. */
export interface SequenceOptions {
  /** Integers, `[batch]`: where each sequence's padding begins. The padding gives outputs of zero, and never reaches the state. */
  readonly lengths?: Tensor | null;
}

/** The weights of one direction of one layer that a step uses. */
export interface StepWeights {
  readonly hidden: Tensor;
  readonly bias?: Tensor;
  readonly projection?: Tensor;
}

/** What tells one kind of recurrent layer from another. */
export interface Cell {
  readonly name: string;
  /** How many blocks of `hiddenSize` rows its weights have. */
  readonly gates: number;
  /** The width of each part of the state. The first part is also the output. */
  readonly widths: readonly number[];
  /** The next state, given the input's share of the gates. */
  step(input: Tensor, state: readonly Tensor[], weights: StepWeights): Tensor[];
}

/** Runs a cell along a sequence, in each layer and direction. */
export abstract class Recurrent extends Module {
  /** The parameters under PyTorch's names, such as `weight_ih_l0` and `bias_hh_l1_reverse`. */
  readonly weights: Readonly<Record<string, Variable>>;
  /** The chance of dropout between layers. */
  dropout: number;
  readonly #cell: Cell;
  readonly #inputSize: number;
  readonly #batchFirst: boolean;
  /** For each layer, how the names of each direction's parameters end. */
  readonly #suffixes: readonly (readonly string[])[];

  /** @internal */
  constructor(cell: Cell, inputSize: number, hiddenSize: number, options: RecurrentOptions) {
    super();
    const { name, gates, widths } = cell;
    const parameter = parameterMaker(name, options, ['numLayers', 'bias', 'batchFirst', 'dropout', 'bidirectional']);
    const { numLayers = 1, bias = true, batchFirst = false, dropout = 0, bidirectional = false } = options;
    checkEach(name, RULES.count, { inputSize, hiddenSize, numLayers });
    checkEach(name, RULES.flag, { bias, batchFirst, bidirectional });
    this.dropout = checkChance(name, 'dropout', dropout);
    this.#cell = cell;
    this.#inputSize = inputSize;
    this.#batchFirst = batchFirst;
    this.#suffixes = range(numLayers).map((layer) => [`_l${layer}`, ...(bidirectional ? [`_l${layer}_reverse`] : [])]);

    const [rows, width] = [gates * hiddenSize, widths[0]];
    const initializer = uniform(1 / Math.sqrt(hiddenSize));
    const weights: Record<string, Variable> = {};
    for (const [layer, suffixes] of this.#suffixes.entries()) {
      const shapes = Object.entries({
        weight_ih: [rows, layer === 0 ? inputSize : suffixes.length * width],
        weight_hh: [rows, width],
        ...(bias && { bias_ih: [rows], bias_hh: [rows] }),
        ...(width < hiddenSize && { weight_hr: [width, hiddenSize] }),
      });
      for (const suffix of suffixes) {
        for (const [kind, shape] of shapes) weights[kind + suffix] = parameter(shape, initializer);
      }
    }
    this.weights = weights;
  }

  protected override members(): Iterable<[string, unknown]> {
    return [...super.members()].flatMap((member) =>
      member[0] === 'weights' ? Object.entries(this.weights) : [member],
    );
  }

  /** The outputs of the last layer, and each part of the final state. */
  protected run(x: Tensor, state: readonly Tensor[] | undefined, options: SequenceOptions): [Tensor, Tensor[]] {
    const { name, widths } = this.#cell;
    const { lengths } = checkOptions(name, options, ['lengths']);
    const batchAxes = this.#checkInput(x);
    const batch = batchAxes[0] ?? 1;
    const runs = this.#suffixes.flat().length;
    const shapes = widths.map((width) => [runs, ...batchAxes, width]);
    for (const [part, given] of state?.entries() ?? []) {
      if (formatShape(given.shape) === formatShape(shapes[part])) continue;
      throw new ShapeError(
        `${name}: for an input of ${formatShape(x.shape)} the state must be ${shapes.map(formatShape).join(' and ')}, ` +
          `with layers · directions first, but has ${formatShape(given.shape)}`,
      );
    }

    return scope(() => {
      const swapped = (each: Tensor) => (this.#batchFirst ? each.transpose(0, 1) : each);
      let sequence = x.ndim === 2 ? x.unsqueeze(1) : swapped(x);
      const isReal = lengths ? realSteps(name, lengths, sequence.shape[0], batchAxes) : undefined;
      // Or a NaN in the padding would reach the weights' gradients.
      if (isReal) sequence = where(isReal, sequence, 0);
      const { dtype, device } = this.weights.weight_hh_l0;
      const starts = widths.map((width, part) =>
        (state?.[part] ?? zeros(shapes[part], { dtype, device })).reshape([runs, batch, width]),
      );
      const ends: Tensor[][] = [];
      for (const [layer, suffixes] of this.#suffixes.entries()) {
        const input = dropout(sequence, this.dropout, { training: layer > 0 && this.dropout > 0 && this.training });
        const outputs = suffixes.map((suffix, direction) => {
          const start = starts.map((part) => part.slice(ends.length));
          const [output, end] = this.#sweep(input, start, suffix, direction === 1, isReal);
          ends.push(end);
          return output;
        });
        sequence = outputs.length > 1 ? concat(outputs, -1) : outputs[0];
      }
      const final = shapes.map((shape, part) => stack(ends.map((end) => end[part])).reshape(shape));
      return [x.ndim === 2 ? sequence.squeeze(1) : swapped(sequence), final];
    });
  }

  /** Gives the length of the batch axis in a list, which is empty if there is none. */
  #checkInput(x: Tensor): number[] {
    const { name } = this.#cell;
    checkEach(name, TENSOR, { x });
    if (!isFloat(x.dtype)) throw new DTypeError(`${name}: the input must be floats, not ${x.dtype}. Embed ids first.`);
    const [steps, batch] = x.ndim === 3 && this.#batchFirst ? [1, 0] : [0, 1];
    if ((x.ndim === 2 || x.ndim === 3) && x.shape.at(-1) === this.#inputSize && x.shape[steps] > 0) {
      return x.ndim === 3 ? [x.shape[batch]] : [];
    }
    const axes = this.#batchFirst ? 'batch, sequence' : 'sequence, batch';
    throw new ShapeError(
      `${name}: the input must be [${axes}, ${this.#inputSize}] or [sequence, ${this.#inputSize}], with at least one step, ` +
        `but is ${formatShape(x.shape)}`,
    );
  }

  /** One direction of one layer: its outputs and its final state. */
  #sweep(x: Tensor, start: Tensor[], suffix: string, isReversed: boolean, isReal?: Tensor): [Tensor, Tensor[]] {
    const own = (kind: string) => this.weights[kind + suffix];
    return scope(() => {
      // The inputs do not wait for the state, so one product serves all steps.
      const inputs = linear(x, own('weight_ih'), own('bias_ih'));
      // Under mixed precision each product would otherwise make, and keep, its own float16 copy of these.
      const [hidden, bias, projection] = autocast(own('weight_hh'), own('bias_hh'), own('weight_hr'));
      const outputs: Tensor[] = new Array(x.shape[0]);
      const order = isReversed ? range(x.shape[0]).reverse() : range(x.shape[0]);
      let state = start;
      for (const step of order) {
        const earlier = state;
        state = scope(() => {
          const next = this.#cell.step(inputs.slice(step), earlier, { hidden, bias, projection });
          return isReal ? next.map((part, index) => where(isReal.slice(step), part, earlier[index])) : next;
        });
        outputs[step] = state[0];
      }
      return [isReal ? where(isReal, stack(outputs), 0) : stack(outputs), state];
    });
  }
}

/** `[sequence, batch, 1]`: whether each step comes before its sequence's padding. */
function realSteps(layer: string, lengths: Tensor, steps: number, batchAxes: readonly number[]): Tensor {
  checkEach(layer, TENSOR, { lengths });
  const { dtype, shape, device } = lengths;
  if (isFloat(dtype) || dtype === 'bool') {
    throw new DTypeError(`${layer}: lengths must be integers, not ${dtype}; make them with { dtype: 'int32' }`);
  }
  if (formatShape(shape) !== formatShape(batchAxes)) {
    throw new ShapeError(
      `${layer}: lengths must be ${formatShape(batchAxes)}, one for each sequence, not ${formatShape(shape)}`,
    );
  }
  const ends = lengths.cast('int32').reshape([lengths.size, 1]);
  check(ends.greaterEqual(0).logicalAnd(ends.lessEqual(steps)), `${layer}: a length is not between 0 and ${steps}`);
  return arange(steps, { dtype: 'int32', device }).reshape([steps, 1, 1]).less(ends);
}
