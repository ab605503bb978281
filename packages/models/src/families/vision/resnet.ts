import { relu, scope, type Tensor } from '@tensorloom/core';
import { BatchNorm2d, Conv2d, type LayerOptions, Module, maxPool2d } from '@tensorloom/nn';
import { ACTIVATIONS, type Activation } from '../../blocks/activations.js';
import { throughBlocks } from '../../blocks/stack.js';
import { VisionEncoder, type VisionSetup, visionFamily } from '../../blocks/vision/family.js';
import type { Config } from '../../model/config.js';

const MAX_STAGES = 16;

/** Reads a list with a number for each stage. */
function perStage(config: Config, key: string, fallback: number[], read: 'size' | 'layers'): number[] {
  const list = config.numbers(key) ?? fallback;
  if (list.length === 0 || list.length > MAX_STAGES) config.refuse(key, `there must be 1 to ${MAX_STAGES} stages`);
  return list.map((value) => config.with({ [key]: value })[read](key, 0));
}

function readSettings(config: Config) {
  const widths = perStage(config, 'hidden_sizes', [256, 512, 1024, 2048], 'size');
  const depths = perStage(config, 'depths', [3, 4, 6, 3], 'layers');
  if (depths.length !== widths.length) config.refuse('depths', `hidden_sizes has ${widths.length} stages`);
  return {
    widths,
    depths,
    stemWidth: config.size('embedding_size', 64),
    isBottleneck: config.choice('layer_type', { basic: false, bottleneck: true }, 'bottleneck'),
    activation: config.choice('hidden_act', ACTIVATIONS, 'relu'),
    stridesFirstStage: config.flag('downsample_in_first_stage', false),
    stridesFirstConvolution: config.flag('downsample_in_bottleneck', false),
  };
}

type Settings = ReturnType<typeof readSettings>;

class NormedConvolution extends Module {
  readonly convolution: Conv2d;
  readonly normalization: BatchNorm2d;

  constructor(inputs: number, outputs: number, size: number, stride: number, options: LayerOptions) {
    super();
    this.convolution = new Conv2d(inputs, outputs, size, { stride, padding: size >> 1, bias: false, ...options });
    this.normalization = new BatchNorm2d(outputs, options);
  }

  forward(x: Tensor): Tensor {
    return scope(() => this.normalization.forward(this.convolution.forward(x)));
  }
}

class Block extends Module {
  readonly shortcut: NormedConvolution | null;
  readonly layer: NormedConvolution[];
  readonly #activation: Activation;

  constructor(inputs: number, outputs: number, stride: number, settings: Settings, options: LayerOptions) {
    super();
    const convolution = (from: number, to: number, size: number, step = 1) =>
      new NormedConvolution(from, to, size, step, options);
    const narrow = Math.floor(outputs / 4);
    const [first, second] = settings.stridesFirstConvolution ? [stride, 1] : [1, stride];
    this.shortcut = inputs !== outputs || stride !== 1 ? convolution(inputs, outputs, 1, stride) : null;
    this.layer = settings.isBottleneck
      ? [convolution(inputs, narrow, 1, first), convolution(narrow, narrow, 3, second), convolution(narrow, outputs, 1)]
      : [convolution(inputs, outputs, 3, stride), convolution(outputs, outputs, 3)];
    this.#activation = settings.activation;
  }

  forward(x: Tensor): Tensor {
    return scope(() => {
      const residual = this.shortcut?.forward(x) ?? x;
      // In transformers the config's activation only follows the sum, and those inside a block are always ReLU.
      const branch = this.layer.reduce((input, layer, index) => layer.forward(index > 0 ? relu(input) : input), x);
      return this.#activation(branch.add(residual));
    });
  }
}

class Stage extends Module {
  readonly layers: Block[];

  constructor(index: number, settings: Settings, options: LayerOptions) {
    super();
    const { widths, depths, stemWidth, stridesFirstStage } = settings;
    const [inputs, width] = [index > 0 ? widths[index - 1] : stemWidth, widths[index]];
    const stride = index > 0 || stridesFirstStage ? 2 : 1;
    this.layers = Array.from({ length: depths[index] }, (_, block) =>
      block === 0 ? new Block(inputs, width, stride, settings, options) : new Block(width, width, 1, settings, options),
    );
  }

  /** It frees `x`. */
  forward(x: Tensor): Tensor {
    return throughBlocks(x, this.layers, (block, input) => block.forward(input));
  }
}

const meanOverPlaces = (states: Tensor) => states.mean([2, 3]);

class ResNet extends VisionEncoder {
  readonly 'embedder.embedder': NormedConvolution;
  readonly 'encoder.stages': Stage[];
  readonly #activation: Activation;

  constructor(settings: Settings, setup: VisionSetup) {
    super(setup);
    this['embedder.embedder'] = new NormedConvolution(setup.channels, settings.stemWidth, 7, 2, setup.options);
    this['encoder.stages'] = settings.widths.map((_, index) => new Stage(index, settings, setup.options));
    this.#activation = settings.activation;
  }

  pool(states: Tensor): Tensor {
    return meanOverPlaces(states);
  }

  protected hiddenStates(pixels: Tensor): Tensor {
    const stem = scope(() =>
      maxPool2d(this.#activation(this['embedder.embedder'].forward(pixels)), 3, { stride: 2, padding: 1 }),
    );
    return this['encoder.stages'].reduce((x, stage) => stage.forward(x), stem);
  }
}

export const resnet = /* @__PURE__ */ visionFamily({
  name: 'ResNet',
  prefix: 'resnet',
  classes: ['ResNetModel', 'ResNetForImageClassification'],
  processor: 'ConvNext',
  compiles: true,
  read(config) {
    const settings = readSettings(config);
    return {
      head: { name: 'classifier.1', inputs: settings.widths[settings.widths.length - 1], pool: meanOverPlaces },
      build: (setup) => new ResNet(settings, setup),
    };
  },
});
