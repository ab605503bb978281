import { CheckError, keep, scope, type Tensor } from '@tensorloom/core';
import { RULES, type Rule } from '@tensorloom/core/toolkit';
import { runOften } from '../model/kept-plans.js';
import type { VisionModel } from '../model/vision-model.js';
import { holdImage, IMAGE, type ImageSource } from '../tasks/vision/image/load-image.js';
import { haveOneSize, type Planes, planesOf, settingsOf, stackPlanes } from '../tasks/vision/preprocess.js';
import { CALL_RULES, type CallOptions, type ModelParts, readInputs } from './call.js';

/** Options of the pipelines that take images. */
export interface ImageOptions extends CallOptions {
  /** How many images go through the model at once. Default: 8. */
  batch_size?: number;
}

export const IMAGE_RULES: Record<keyof ImageOptions, Rule> = { ...CALL_RULES, batch_size: RULES.count };

/** An image, or a list of them. */
export type Images = ImageSource | readonly ImageSource[];

/** What a model gave for one image. */
interface Result {
  readonly values: Float32Array;
  readonly shape: readonly number[];
}

/** What a task may want of a model. */
const OUTPUTS = {
  logits: (model: VisionModel, pixels: Tensor) => model.forward(pixels),
  states: (model: VisionModel, pixels: Tensor) => model.encode(pixels),
  pooled(model: VisionModel, pixels: Tensor) {
    const states = model.encode(pixels);
    const pooled = model.pool(states);
    // A convolutional model's keeps its axes of rows and columns, in transformers and in Transformers.js.
    return states.ndim === 4 ? pooled.reshape([...pooled.shape, 1, 1]) : pooled;
  },
};

/** Gives the function that runs a model on images. Files are read a batch at a time, so a long list takes little memory. */
export function imageRunner({ task, model }: ModelParts<VisionModel>) {
  const settings = settingsOf(task, model);

  async function run(batch: readonly Planes[], wanted: keyof typeof OUTPUTS): Promise<Result[]> {
    const compute = (pixels: Tensor) => [OUTPUTS[wanted](model, pixels).cast('float32')];
    const output = keep(
      scope(() => {
        const pixels = stackPlanes(batch, model);
        return runOften(model, `${wanted} ${pixels.shape}`, compute, [pixels])[0];
      }),
    );
    const [[, ...shape], size] = [output.shape, output.size / batch.length];
    const values = (await output.data().finally(() => output.dispose())) as Float32Array;
    if (!values.every(Number.isFinite)) {
      throw new CheckError(`${task}: the model's results are NaN or infinite; its weights are damaged, or overflow`);
    }
    return batch.map((_, index) => ({ values: values.subarray(index * size, (index + 1) * size), shape }));
  }

  return async (given: Images, wanted: keyof typeof OUTPUTS, options: ImageOptions): Promise<Result[]> => {
    const { batch_size: batchSize = 8, signal, onProgress } = options;
    signal?.throwIfAborted();
    const images = readInputs(task, given, IMAGE).map(holdImage);
    const results: Result[] = [];
    const batch: Planes[] = [];
    const finishBatch = async () => {
      results.push(...(await run(batch.splice(0), wanted)));
      signal?.throwIfAborted();
      onProgress?.({ done: results.length, total: images.length });
    };
    for (const read of images) {
      const planes = await planesOf(await read(signal), settings);
      if (batch.length > 0 && !haveOneSize(planes, batch[0])) await finishBatch();
      if (batch.push(planes) === batchSize) await finishBatch();
    }
    if (batch.length > 0) await finishBatch();
    return results;
  };
}
