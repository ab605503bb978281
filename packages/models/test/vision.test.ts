import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { cpu } from '@tensorloom/backend-cpu';
import { wasm } from '@tensorloom/backend-wasm';
import { getDevice, init, registerBackend, scope, tensor, zeros } from '@tensorloom/core';
import { checkpointBlocks, loadModel, pipeline, saveAdapter, saveModel } from '@tensorloom/models';
import { AdamW, applyLora, crossEntropy } from '@tensorloom/nn';
import { describe, expect, test } from 'vitest';
import { editedCheckpoint, editJson, expectWithin, fixture, recorded, refusal } from './checkpoints.js';
import { imagePath } from './images.js';
import {
  expectLabels,
  expectOutputs,
  expectSampled,
  openTask,
  openVision,
  pixelsOf,
  TINY_VISION,
} from './vision.suite.js';

registerBackend(wasm({ threads: 1 }));
await init();

const [VIT, DINOV2, RESNET] = ['vit', 'dinov2', 'resnet'].map((name) => fixture(`tiny-${name}`));
const IMAGES = ['turned-6.png', 'cmyk.jpg', 'rgba-8.png'].map(imagePath);
const newFolder = async () => join(await editedCheckpoint({}, undefined, VIT), 'saved');

function trainBriefly(model, pixels) {
  const optimizer = new AdamW(model.train(), { lr: 0.01 });
  const step = () => model.valueAndGrad(() => crossEntropy(model.forward(pixels), tensor([1, 4], { dtype: 'int32' })));
  const losses = Array.from({ length: 5 }, () =>
    scope(() => {
      const [loss, gradients] = step();
      optimizer.step(gradients);
      return loss;
    }),
  );
  model.eval();
  return Promise.all(losses.map((loss) => loss.item()));
}

describe('models', () => {
  test.each(['tiny-vit', 'tiny-dinov2-gated', 'tiny-resnet'])('%s learns, and is saved as it then is', async (name) => {
    const [model, pixels] = [await openVision(fixture(name)), pixelsOf(TINY_VISION[name].shape)];
    const losses = await trainBriefly(model, pixels);
    expect(losses[4]).toBeLessThan(0.8 * losses[0]);
    const folder = await newFolder();
    await saveModel(model, folder);
    const again = await openVision(folder);
    expect(again.imageSettings).toEqual(model.imageSettings);
    expect(await again.forward(pixels).data()).toEqual(await model.forward(pixels).data());
  });

  test('a pooler is saved too', async () => {
    const folder = await newFolder();
    await saveModel(await openVision(fixture('tiny-vit-pooled')), folder);
    await expectOutputs(await openVision(folder), TINY_VISION['tiny-vit-pooled'], 1e-4);
  });

  test('an adapter is saved, and merged in loading', async () => {
    const [model, pixels] = [await openVision(VIT), pixelsOf(TINY_VISION['tiny-vit'].shape)];
    applyLora(model, { targets: ['query', 'value'] });
    await trainBriefly(model, pixels);
    const adapter = await newFolder();
    await saveAdapter(model, adapter);
    const config = JSON.parse(readFileSync(join(adapter, 'adapter_config.json'), 'utf8'));
    expect(config.target_modules).toContain('vit.layers.1.attention.v_proj');
    await expectWithin((await openVision(VIT, { adapter })).forward(pixels), await model.forward(pixels).data(), 1e-4);
  });

  test("PEFT's adapter, whose layers have other names than in the checkpoint, gives its logits", async () => {
    const model = await openVision(VIT, { adapter: fixture('tiny-vit-adapter') });
    await expectSampled(model.forward(pixelsOf([2, 3, 12, 12])), recorded('vision').adapted, 1e-4);
  });

  test('checkpointing changes neither what a ResNet learns nor its statistics', async () => {
    const pixels = pixelsOf(TINY_VISION['tiny-resnet'].shape);
    const [plain, checkpointed] = [await openVision(RESNET), checkpointBlocks(await openVision(RESNET))];
    for (const model of [plain, checkpointed]) await trainBriefly(model, pixels);
    await expectWithin(checkpointed.forward(pixels), await plain.forward(pixels).data(), 1e-4);
  });

  test.each(['hidden_dropout_prob', 'attention_probs_dropout_prob', 'drop_path_rate'])(
    '%s acts only in training',
    async (key) => {
      const model = await openVision(await editedCheckpoint({ [key]: 0.5 }, undefined, DINOV2));
      const expected = TINY_VISION['tiny-dinov2'];
      await expectOutputs(model, expected, 1e-4);
      await expect(expectOutputs(model.train(), expected, 0.01)).rejects.toThrow(/less than/);
    },
  );

  test.each([
    ['tiny-vit', { dtype: 'float16' }],
    ['tiny-dinov2', { dtype: 'bfloat16' }],
    ['tiny-resnet', { dtype: 'float16' }],
    ['tiny-vit-pooled', { quantize: 'int8' }],
  ])('%s runs with %j', async (name, options) => {
    await expectOutputs(await openVision(fixture(name), options), TINY_VISION[name], 0.1);
  });

  test('a ResNet loads without its counts of batches, as in PyTorch', async () => {
    const drop = (weights) => new Map([...weights].filter(([name]) => !name.endsWith('num_batches_tracked')));
    await expectOutputs(await openVision(await editedCheckpoint({}, drop, RESNET)), TINY_VISION['tiny-resnet'], 1e-4);
  });

  test.each([
    [VIT, { architectures: ['ViTForMaskedImageModeling'] }, /architectures is .* the supported values are ViTModel/],
    [VIT, { hidden_act: 'mystery' }, /hidden_act/],
    [VIT, { image_size: 16 }, /do not match its config.json/],
    [DINOV2, { image_size: [20, 24] }, /must form a square/],
    [RESNET, { depths: [2] }, /hidden_sizes has 2 stages/],
    [RESNET, { depths: [2, 1e6] }, /the limit is 1024/],
    [RESNET, { layer_type: 'wide' }, /basic, bottleneck/],
  ])('a config is refused: %#', async (source, settings, message) => {
    await expect(loadModel(await editedCheckpoint(settings, undefined, source))).rejects.toMatchObject(
      refusal('FormatError', message),
    );
  });

  test('wrong pixels are refused', async () => {
    const model = await openVision(VIT);
    expect(() => model.forward(IMAGES[0])).toThrow(/ViT: pixels must be a tensor/);
    expect(() => model.forward(zeros([1, 3, 12, 12], { dtype: 'int32' }))).toThrow(/but are int32/);
    expect(() => model.forward(zeros([1, 12, 12, 3]))).toThrow(/\[batch, 3, height, width\], but are \[1, 12, 12, 3\]/);
    expect(() => model.forward(zeros([1, 3, 16, 12]))).toThrow(/must be 12 pixels high and 12 wide, but are 16 and 12/);
  });
});

describe('pipelines', () => {
  test('a list gives a list for each image, in any batches, and leaves no tensor', async () => {
    registerBackend(cpu());
    const device = await getDevice('cpu');
    const classify = await pipeline('image-classification', RESNET, { device });
    expect(classify.tokenizer).toBeNull();
    const progress = [];
    const together = await classify(IMAGES, { batch_size: 2, onProgress: ({ done }) => progress.push(done) });
    expect(progress).toEqual([2, 3]);
    // The later calls replay a plan.
    for (const [index, image] of IMAGES.entries()) expectLabels(await classify(image), together[index], 1e-5);
    expect(await classify([])).toEqual([]);
    await expect(classify([IMAGES[0], Buffer.from('GIF89a')])).rejects.toMatchObject({ name: 'FormatError' });
    await classify.dispose();
    expect(device.stats().liveBytes).toBe(0);
  });

  test('top_k and function_to_apply choose the scores', async () => {
    const classify = await openTask('image-classification', VIT);
    const counts = await Promise.all([undefined, 1, 0, null, 99].map((top_k) => classify(IMAGES[0], { top_k })));
    expect(counts.map(({ length }) => length)).toEqual([5, 1, 7, 7, 7]);
    const [{ score: logit }] = await classify(IMAGES[0], { function_to_apply: 'none' });
    const folder = await editedCheckpoint({ problem_type: 'multi_label_classification' }, undefined, VIT);
    const [{ score }] = await (await openTask('image-classification', folder))(IMAGES[0]);
    expect(score).toBeCloseTo(1 / (1 + Math.exp(-logit)), 6);
  });

  test('images that keep their own sizes can be pooled together', async () => {
    const folder = await editedCheckpoint({}, undefined, DINOV2);
    editJson(folder, 'preprocessor_config.json', { do_center_crop: false });
    const extract = await openTask('image-feature-extraction', folder);
    const pooled = await extract(IMAGES, { pool: true });
    expect(pooled.dims).toEqual([3, 16]);
    expect(pooled[2].data).toEqual((await extract(IMAGES[2]))[0][0].data);
    await expect(extract(IMAGES)).rejects.toMatchObject(refusal('ShapeError', /images 0 and 2 give states/));
  });

  test('what a folder or a call cannot give is refused', async () => {
    const suits = /does not suit image-classification\. It suits image-feature-extraction$/;
    await expect(pipeline('image-classification', DINOV2)).rejects.toMatchObject(refusal('FormatError', suits));
    await expect(pipeline('feature-extraction', VIT)).rejects.toThrow(
      /suits image-classification, image-feature-extraction$/,
    );
    const bare = await editedCheckpoint({}, undefined, VIT);
    rmSync(join(bare, 'preprocessor_config.json'));
    await expect(pipeline('image-classification', bare)).rejects.toThrow(/needs a preprocessor_config.json/);

    const extract = await openTask('image-feature-extraction', VIT);
    await expect(extract(IMAGES[0], { pool: true })).rejects.toThrow(/has no pooler/);
    await expect(extract([IMAGES[0], 7])).rejects.toMatchObject(
      refusal('ArgumentError', /input 1 must be an image file/),
    );
    await expect(extract(IMAGES, { signal: AbortSignal.abort() })).rejects.toMatchObject({ name: 'AbortError' });
  });
});
