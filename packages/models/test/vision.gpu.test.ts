import { webgpu } from '@tensorloom/backend-webgpu';
import { compile, getDevice, registerBackend } from '@tensorloom/core';
import { describe, expect, onTestFinished, test } from 'vitest';
import { THOROUGH } from '../../../test/thorough.js';
import { fixture } from './checkpoints.js';
import { describeTinyVision, expectOutputs, expectSampled, openVision, pixelsOf, TINY_VISION } from './vision.suite.js';

registerBackend(webgpu());
const device = await getDevice('webgpu');

test("DINOv2 gives transformers' outputs", async () => {
  await expectOutputs(await openVision(fixture('tiny-dinov2'), { device }), TINY_VISION['tiny-dinov2'], 1e-4);
});

test("a compiled ResNet's norms, ReLUs and residuals need no pass of their own", async () => {
  const { shape, logits } = TINY_VISION['tiny-resnet'];
  const model = await openVision(fixture('tiny-resnet'), { device });
  const forward = compile((pixels) => model.forward(pixels));
  onTestFinished(() => forward.dispose());
  await expectSampled(forward(pixelsOf(shape, device)), logits, 1e-4);
  // These two pad the input of the max pooling.
  expect(String(forward.explain(pixelsOf([1, 3, 128, 128], device))).match(/^ *\d+\. map /gm)).toHaveLength(2);
});

describe('every tiny model', THOROUGH, () => describeTinyVision(device));
