import { compile, tensor } from '@tensorloom/core';
import { loadModel, pipeline } from '@tensorloom/models';
import { describe, expect, onTestFinished, test } from 'vitest';
import { fixture, recorded } from './checkpoints.js';
import { imagePath } from './images.js';

export const { models: TINY_VISION } = recorded('vision');

/** As in scripts/make-vision-fixtures.py. */
export function pixelsOf(shape, device) {
  const length = shape.reduce((size, each) => size * each);
  return tensor(
    Float32Array.from({ length }, (_, index) => Math.sin(index ** 1.1)),
    { shape, device },
  );
}

/** Compares a tensor or a pipeline's features with every `step`th of Python's values. A NaN fails. */
export async function expectSampled(actual, { shape, step, values }, tolerance) {
  expect(actual.shape ?? actual.dims).toEqual(shape);
  const data = actual.dims ? actual.data : await actual.data();
  expect(Math.max(...values.map((value, index) => Math.abs(data[index * step] - value)))).toBeLessThan(tolerance);
}

export async function openVision(source, options) {
  const model = await loadModel(source, { kind: 'vision', ...options });
  onTestFinished(() => model.dispose());
  return model;
}

export async function expectOutputs(model, { shape, states, pooled, logits }, tolerance) {
  const pixels = pixelsOf(shape, model.device);
  const encoded = model.encode(pixels);
  await expectSampled(encoded, states, tolerance);
  if (pooled) await expectSampled(model.pool(encoded), pooled, tolerance);
  await expectSampled(model.forward(pixels), logits ?? states, tolerance);
}

export function expectLabels(found, labels, tolerance) {
  expect(found.map(({ label }) => label)).toEqual(labels.map(({ label }) => label));
  for (const [index, { score }] of labels.entries())
    expect(Math.abs(found[index].score - score)).toBeLessThan(tolerance);
}

export async function openTask(task, source, options) {
  const run = await pipeline(task, source, options);
  onTestFinished(() => run.dispose());
  return run;
}

export function describeTinyVision(device, names = Object.keys(TINY_VISION)) {
  describe.each(names)(`%s on ${device.name}`, (name) => {
    const [folder, expected] = [fixture(name), TINY_VISION[name]];

    test("gives transformers' outputs, compiled too", async () => {
      const model = await openVision(folder, { device });
      await expectOutputs(model, expected, 1e-4);
      const forward = compile((pixels) => model.forward(pixels));
      onTestFinished(() => forward.dispose());
      await expectSampled(forward(pixelsOf(expected.shape, device)), expected.logits ?? expected.states, 1e-4);
    });

    test("gives PyTorch's gradients in training", async () => {
      const model = (await openVision(folder, { device })).train();
      const [, gradients] = model.valueAndGrad(() => {
        const output = model.forward(pixelsOf(expected.shape, device));
        return output.mul(pixelsOf(output.shape, device)).sum();
      });
      expect(Object.keys(expected.gradients)).toHaveLength(2);
      for (const [key, gradient] of Object.entries(expected.gradients)) {
        await expectSampled(gradients.get(key), gradient, 1e-4 * Math.max(1, ...gradient.values.map(Math.abs)));
      }
    });

    test("gives what Python's pipelines give", async () => {
      const { image, features, pooledFeatures, labels } = expected;
      const extract = await openTask('image-feature-extraction', folder, { device });
      await expectSampled(await extract(imagePath(image)), features, 1e-4);
      if (pooledFeatures) await expectSampled(await extract(imagePath(image), { pool: true }), pooledFeatures, 1e-4);
      if (!labels) return;
      const classify = await openTask('image-classification', folder, { device });
      expectLabels(await classify(imagePath(image)), labels, 1e-5);
    });
  });
}
