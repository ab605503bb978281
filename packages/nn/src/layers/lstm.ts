import { ArgumentError, isTensor, type Tensor } from '@tensorloom/core';
import { checkEach, describe, OPTIONS, RULES } from '@tensorloom/core/toolkit';
import { linear } from './linear.js';
import { type Cell, Recurrent, type RecurrentOptions, type SequenceOptions } from './recurrent.js';

/** Options of {@link LSTM}. */
export interface LSTMOptions extends RecurrentOptions {
  /** Above 0, each output is projected down to this width, which is less than `hiddenSize`. Default: 0. */
  projSize?: number;
}

/** The last output and the memory of each layer and direction, both `[layers · directions, batch, width]`. */
export type LSTMState = readonly [h: Tensor, c: Tensor];

const step: Cell['step'] = (input, [h, c], { hidden, bias, projection }) => {
  const [admit, forget, candidate, emit] = linear(h, hidden, bias).add(input).chunk(4, -1);
  const memory = forget.sigmoid().mul(c).add(admit.sigmoid().mul(candidate.tanh()));
  const output = emit.sigmoid().mul(memory.tanh());
  return [projection ? linear(output, projection) : output, memory];
};

/** A long short-term memory. Its parameters start uniform within ±1/√hiddenSize, as PyTorch's do. */
export class LSTM extends Recurrent {
  constructor(inputSize: number, hiddenSize: number, options: LSTMOptions = {}) {
    checkEach('LSTM', OPTIONS, { options });
    const { projSize = 0, ...shared } = options;
    checkEach('LSTM', RULES.whole, { projSize });
    if (projSize > 0 && projSize >= hiddenSize) {
      throw new ArgumentError(`LSTM: projSize must be less than hiddenSize, ${hiddenSize}, but is ${projSize}`);
    }
    super(
      { name: 'LSTM', gates: 4, widths: [projSize || hiddenSize, hiddenSize], step },
      inputSize,
      hiddenSize,
      shared,
    );
  }

  /**
   * From `[sequence, batch, inputSize]`, or `[sequence, inputSize]`, the output of each step and the state after the last.
   * `state` is the one before the first, by default zeros.
   */
  forward(x: Tensor, state?: LSTMState | null, options: SequenceOptions = {}): [outputs: Tensor, state: LSTMState] {
    const given = state ?? undefined;
    if (given !== undefined && !(Array.isArray(given) && given.length === 2 && given.every(isTensor))) {
      throw new ArgumentError(`LSTM: the state must be a pair of tensors, [h, c], not ${describe(state)}`);
    }
    const [outputs, [h, c]] = this.run(x, given, options);
    return [outputs, [h, c]];
  }
}
