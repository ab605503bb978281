import { gelu, relu, scope, sigmoid, silu, type Tensor, tanh } from '@tensorloom/core';
import { type LayerOptions, Linear, Module } from '@tensorloom/nn';
import type { Config } from '../../model/config.js';
import type { Activation } from '../activations.js';

const TANH = 'torch.nn.modules.activation.Tanh';

const ACTIVATIONS: Record<string, Activation> = {
  'torch.nn.modules.linear.Identity': (x) => x,
  [TANH]: tanh,
  'torch.nn.modules.activation.ReLU': relu,
  'torch.nn.modules.activation.GELU': gelu,
  'torch.nn.modules.activation.SiLU': silu,
  'torch.nn.modules.activation.Sigmoid': sigmoid,
};

export interface DenseSettings {
  /** The subfolder that it is saved in. */
  readonly path: string;
  readonly inputs: number;
  readonly outputs: number;
  readonly bias: boolean;
  readonly activation: Activation;
  readonly hasResidual: boolean;
}

/** Reads a module that is given vectors of `inputs` numbers, from its entry in `modules.json` and its own config. */
export function readDense(entry: Config, config: Config, inputs: number): DenseSettings {
  const path = entry.text('path', '');
  // The path becomes the name of a field of the model, and with a digit first it takes the place of no other.
  if (!/^\d+_\w+$/.test(path)) entry.refuse('path', 'a Dense module must be in a folder named as 2_Dense is');
  for (const key of ['module_input_name', 'module_output_name']) config.requireAllOf(key, ['sentence_embedding']);
  if (config.size('in_features', 0) !== inputs) config.refuse('in_features', `the module before it gives ${inputs}`);
  return {
    path,
    inputs,
    outputs: config.size('out_features', 0),
    bias: config.flag('bias', true),
    activation: config.choice('activation_function', ACTIVATIONS, TANH),
    hasResidual: config.flag('use_residual', false),
  };
}

/** The module of this name in sentence-transformers: a layer that a text's pooled states pass through. */
export class Dense extends Module {
  readonly linear: Linear;
  /** Brings the residual to the size of the output, where the two differ. */
  readonly residual: Linear | null;
  readonly #settings: DenseSettings;

  constructor(settings: DenseSettings, options: LayerOptions) {
    super();
    const { inputs, outputs, bias, hasResidual } = settings;
    this.linear = new Linear(inputs, outputs, { bias, ...options });
    this.residual = hasResidual && inputs !== outputs ? new Linear(inputs, outputs, { bias: false, ...options }) : null;
    this.#settings = settings;
  }

  forward(x: Tensor): Tensor {
    const { activation, hasResidual } = this.#settings;
    return scope(() => {
      const output = activation(this.linear.forward(x));
      return hasResidual ? output.add(this.residual?.forward(x) ?? x) : output;
    });
  }
}
