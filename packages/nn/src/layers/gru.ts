import type { Tensor } from '@tensorloom/core';
import { checkEach, TENSOR } from '@tensorloom/core/toolkit';
import { linear } from './linear.js';
import { type Cell, Recurrent, type RecurrentOptions, type SequenceOptions } from './recurrent.js';

const step: Cell['step'] = (input, [h], { hidden, bias }) => {
  const [fromInput, fromState] = [input, linear(h, hidden, bias)].map((gates) => gates.chunk(3, -1));
  const [reset, update] = [0, 1].map((gate) => fromInput[gate].add(fromState[gate]).sigmoid());
  const candidate = fromInput[2].add(reset.mul(fromState[2])).tanh();
  return [candidate.add(update.mul(h.sub(candidate)))];
};

/** A gated recurrent unit. Its parameters start uniform within ±1/√hiddenSize, as PyTorch's do. */
export class GRU extends Recurrent {
  constructor(inputSize: number, hiddenSize: number, options: RecurrentOptions = {}) {
    super({ name: 'GRU', gates: 3, widths: [hiddenSize], step }, inputSize, hiddenSize, options);
  }

  /**
   * From `[sequence, batch, inputSize]`, or `[sequence, inputSize]`, the output of each step and the state after the last.
   * `state`, `[layers · directions, batch, hiddenSize]`, is the one before the first, by default zeros.
   */
  forward(x: Tensor, state?: Tensor | null, options: SequenceOptions = {}): [outputs: Tensor, state: Tensor] {
    if (state !== undefined && state !== null) checkEach('GRU', TENSOR, { state });
    const [outputs, [h]] = this.run(x, state ? [state] : undefined, options);
    return [outputs, h];
  }
}
