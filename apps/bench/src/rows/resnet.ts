// The row of ResNet-50: its layers, its seeded weights and its folder.
import { appendFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { streamWindow } from './inputs.js';
import answers from './resnet-answers.json' with { type: 'json' };
import { safetensorsHeader } from './safetensors.js';
import { type ResNet, type Shape, sizeOf, type Workload, withinYardstick } from './workload.js';

export function resnetRow(isSoftware: boolean): Workload {
  const operation: ResNet = isSoftware
    ? { kind: 'resnet', stem: 8, widths: [16, 32], depths: [2, 1], labels: 10 }
    : { kind: 'resnet', stem: 64, widths: [256, 512, 1024, 2048], depths: [3, 4, 6, 3], labels: 1000 };
  const [batch, side] = isSoftware ? [2, 32] : [32, 224];
  return {
    name: `ResNet-${2 + 3 * operation.depths.reduce((sum, depth) => sum + depth)} on a batch of ${batch} f32`,
    group: 'Vision',
    operation,
    dtype: 'float32',
    inputs: [[batch, 3, side, side]],
    output: [batch, operation.labels],
    copies: 1,
    metric: { unit: 'ms a call' },
    targets: [withinYardstick('torch', 1.5), { kind: 'timesBestPeer', atLeast: 1, among: ['ONNX Runtime'] }],
    onlyFor: ['ours'],
  };
}

/** The sampled logits, as `scripts/make-resnet-answers.py` recorded them. */
export const recordedResnetLogits = ({ name }: Workload) => (answers as Record<string, number[][]>)[name];

export interface Parameter {
  readonly name: string;
  readonly shape: Shape;
  values(): Float32Array;
}

/** A convolution that keeps the size but for its stride, and the batch norm after it. */
export interface NormedConvolution {
  readonly stride: number;
  readonly weight: Parameter;
  /** In the order of ONNX's inputs: scale, bias, mean and variance. */
  readonly norm: readonly Parameter[];
}

export function layersOf({ stem, widths, depths, labels }: ResNet) {
  // Window 0 of the stream holds the pixels.
  let windows = 1;
  const parameter = (name: string, shape: Shape, spread: number, center = 0): Parameter => {
    const window = windows++;
    const values = () => streamWindow(window, sizeOf(shape), 'float32').map((value) => center + spread * value);
    return { name, shape, values };
  };
  // These spreads keep the activations near 1 through all layers.
  const convolution = (name: string, shape: Shape, stride: number, gain = 1): NormedConvolution => {
    const vector = (part: string, spread: number, center = 0) =>
      parameter(`resnet.${name}.normalization.${part}`, [shape[0]], spread, center);
    return {
      stride,
      weight: parameter(`resnet.${name}.convolution.weight`, shape, Math.sqrt(6 / sizeOf(shape.slice(1)))),
      norm: [
        vector('weight', gain / 4, gain),
        vector('bias', 0.1),
        vector('running_mean', 0.1),
        vector('running_var', 0.5, 1),
      ],
    };
  };

  const first = convolution('embedder.embedder', [stem, 3, 7, 7], 2);
  const blocks = widths.flatMap((width, stage) =>
    Array.from({ length: depths[stage] }, (_, index) => {
      const name = `encoder.stages.${stage}.layers.${index}`;
      const inputs = index > 0 ? width : [stem, ...widths][stage];
      const [narrow, stride] = [width / 4, index === 0 && stage > 0 ? 2 : 1];
      return {
        shortcut: index === 0 ? convolution(`${name}.shortcut`, [width, inputs, 1, 1], stride, 0.6) : undefined,
        branch: [
          convolution(`${name}.layer.0`, [narrow, inputs, 1, 1], 1),
          convolution(`${name}.layer.1`, [narrow, narrow, 3, 3], stride),
          convolution(`${name}.layer.2`, [width, narrow, 1, 1], 1, 0.25),
        ],
      };
    }),
  );
  const width = widths[widths.length - 1];
  const head = [
    parameter('classifier.1.weight', [labels, width], width ** -0.5),
    parameter('classifier.1.bias', [labels], 0.1),
  ];
  return { first, blocks, head };
}

export const resnetFolderOf = (root: string) => join(root, 'resnet');

/** Writes the model as it would be published, less the counts of batches, which only training reads. */
export function writeResnetFolder(resnet: ResNet, folder: string): void {
  const config = {
    model_type: 'resnet',
    architectures: ['ResNetForImageClassification'],
    embedding_size: resnet.stem,
    hidden_sizes: resnet.widths,
    depths: resnet.depths,
    num_labels: resnet.labels,
  };
  mkdirSync(folder, { recursive: true });
  writeFileSync(join(folder, 'config.json'), JSON.stringify(config));

  const { first, blocks, head } = layersOf(resnet);
  const convolutions = [first, ...blocks.flatMap(({ shortcut = [], branch }) => [shortcut, branch].flat())];
  const parameters = [...convolutions.flatMap(({ weight, norm }) => [weight, ...norm]), ...head];
  const file = join(folder, 'model.safetensors');
  writeFileSync(file, safetensorsHeader(parameters, 'F32'));
  for (const { values } of parameters) appendFileSync(file, new Uint8Array(values().buffer));
}
